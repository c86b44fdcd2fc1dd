"""Pretrained image towers."""
