"""Tracks, and the events of lines and zones. No I/O and no clock: a `Scene` is given each reply and its time."""
