"""Admission, scheduling, caches, metrics and logs."""
