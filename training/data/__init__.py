"""The batches that are drawn from labelled images."""
