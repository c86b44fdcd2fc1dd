"""Lookalike inside other tools. Label Studio calls the service instead: see `service/api/label_studio`."""
