"""Lookalike: self-hosted detection by example."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# ONNX Runtime reports usage to its makers unless this is set before it loads. A self-hosted service calls nobody.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A clone without symbolic links, as Git makes on Windows, has the subpackages only beside this folder.
if not Path(__file__).with_name("service").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

__all__ = ["AsyncClient", "Client", "errors"]

if TYPE_CHECKING:
    from lookalike import errors
    from lookalike.client.blocking import Client
    from lookalike.client.calls import AsyncClient
else:

    def __getattr__(name):
        """On first use, since `lookalike --help` also passes through here."""
        if name not in __all__:
            raise AttributeError(f"module 'lookalike' has no attribute {name!r}")
        if name == "errors":
            return import_module("lookalike.errors")
        return getattr(import_module("lookalike.client.blocking"), name)
