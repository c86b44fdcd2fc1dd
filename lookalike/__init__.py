"""Lookalike: self-hosted detection by example."""
