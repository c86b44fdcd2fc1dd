"""Training and evaluation of INP-CC. `pair_objective.py` and `clip_objective.py` hold the two designs' methods."""
