"""The Python client. `calls.py` has each call once, and `rest.py`, `grpc.py` and `local.py` only carry them."""
