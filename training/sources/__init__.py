"""The training sets of the shipped detector: where each comes from, and how it is rebuilt."""
