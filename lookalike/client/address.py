"""Where a server is, and how to be let in."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from lookalike.service.schema.fields import check_api_key

FilePath = str | os.PathLike[str]

SCHEMES = ("http", "https", "grpc", "grpcs")
CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Address:
    url: str
    api_key: str | None = field(repr=False)
    timeout_s: float
    tls_ca: FilePath | None
    tls_cert: FilePath | None
    tls_key: FilePath | None

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if "@" in self.url:
            raise ValueError("the server's URL must hold no user or password; the API key is given apart")
        if parts.scheme not in SCHEMES or not parts.hostname or parts.port == 0:
            raise ValueError(
                f"the server must be a URL such as http://localhost:8000 or grpc://localhost:50051, not {self.url!r}"
            )
        if self.api_key is not None:
            check_api_key(self.api_key)
        if (self.tls_ca or self.tls_cert) and not self.is_secure:
            raise ValueError(f"TLS files were given, but {self.url} is not an https:// or grpcs:// URL")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("a client certificate needs both tls_cert and tls_key")

    @property
    def is_grpc(self) -> bool:
        return urlsplit(self.url).scheme.startswith("grpc")

    @property
    def is_secure(self) -> bool:
        return urlsplit(self.url).scheme.endswith("s")

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.api_key}"} if self.api_key else {}
