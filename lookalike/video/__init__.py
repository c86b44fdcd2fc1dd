"""Watching a recording or a camera."""
