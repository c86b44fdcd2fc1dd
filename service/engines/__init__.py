"""The implementations of `service.engine.Engine`. Only `cpu` runs without torch."""
