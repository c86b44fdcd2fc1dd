"""Fitting the rescorer, and choosing the default threshold and suppression, on images that the head never saw."""
