"""The implementations of what `service.engine` opens. Only `cpu` runs without torch."""
