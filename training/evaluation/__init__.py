"""Scoring a checkpoint by the protocols of the DETR-ViP paper."""
