"""Scoring what is served (`served.py`, which needs no torch), or the bare network as the paper does (`paper.py`)."""
