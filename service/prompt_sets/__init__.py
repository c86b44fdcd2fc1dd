"""Prompt sets: encoding, storing and exporting them."""
