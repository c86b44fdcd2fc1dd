"""Detection by example. Start with `pipeline.py`."""
