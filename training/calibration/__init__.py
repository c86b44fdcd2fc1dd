"""Making the service's rules suit a fine-tuned head, on images that it was not trained on. Start at `folder.py`."""
