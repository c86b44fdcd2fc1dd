"""Labelled images: one reader for each file format, and the batches drawn from them."""
