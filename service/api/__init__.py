"""REST, gRPC and the web page. They only translate for `core.py`."""
