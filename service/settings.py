"""Everything an operator can set. Each field is a flag of `lookalike serve` and a LOOKALIKE_* variable."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    HttpUrl,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from lookalike.export.limits import MAX_BATCH
from lookalike.folders import CACHE_DIR, DATA_DIR
from lookalike.models.images.limits import MAX_IMAGE_PIXELS
from lookalike.service.schema.fields import check_api_key

MIB = 2**20

Folder = Annotated[Path, AfterValidator(Path.expanduser)]
"""Shells leave the ~ in --data-dir=~/sets, and in a quoted variable."""
Port = Annotated[int, Field(ge=0, le=65535)]


class Options(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs --api-key or --allow-unauthenticated."""
    port: Port = 8000
    """The REST port. 0 takes any free one."""
    grpc_port: Port = 50051
    """The gRPC port. 0 takes any free one."""
    api_key: SecretStr | None = None
    """The bearer token that callers must send. Prefer the variable: other users can read a command line."""
    allow_unauthenticated: bool = False
    """Listen beyond loopback with no API key, for a network that only trusted callers can reach."""
    allowed_hosts: str = ""
    """Host names of this service besides localhost, with commas between them."""
    tls_cert: FilePath | None = None
    """A PEM certificate chain. With --tls-key, both ports speak TLS only."""
    tls_key: FilePath | None = None
    """The certificate's private key, as PEM with no passphrase."""
    tls_client_ca: FilePath | None = None
    """PEM certificates of authorities. Callers must then show a certificate that one of them signed."""
    label_studio_url: HttpUrl | None = None
    """The address of a Label Studio to be the model of. It is the only one that the service fetches images from."""
    label_studio_token: SecretStr | None = None
    """A personal access token or a legacy token of that Label Studio. Prefer the variable."""
    data_dir: Folder = DATA_DIR
    """Where prompt sets are stored."""
    redis_url: SecretStr | None = None
    """Store prompt sets in this Redis, which replicas can share, in place of --data-dir."""
    cache_dir: Folder = CACHE_DIR
    """Where models prepared for this machine are kept. Safe to delete."""
    model: Folder | None = None
    """A folder written by `lookalike export`, in place of the shipped model."""
    interaction_model: Folder | None = None
    """A folder that `lookalike export` wrote from an INP-CC checkpoint, in place of the shipped interaction model."""
    backbone_dir: Folder | None = None
    """To start offline: a folder with the published towers, as `lookalike download --output` writes it."""
    device: Literal["cpu", "cuda"] = "cpu"
    """cuda is the first visible NVIDIA GPU. Without one, the service does not start."""
    backend: Literal["auto", "onnx", "torch", "tensorrt"] = "auto"
    """What runs the network. auto is onnx on the CPU and torch on a GPU."""
    precision: Literal["auto", "int8", "float16", "float32"] = "auto"
    """Of the network's linear layers. auto is int8 for onnx on the CPU, and float16 on a GPU."""
    sparse_backbone: bool = True
    """With int8, whether the backbone thins its attention and merges like patches, for speed at a little accuracy."""
    max_batch: Annotated[int, Field(gt=0, le=MAX_BATCH)] = MAX_BATCH
    """Waiting images of one size that a GPU runs together. With 1, not even rounding depends on other requests."""
    cuda_graphs: bool = True
    """Whether the torch backend records the GPU's work for sizes that recur, to save launching it step by step."""
    threads: PositiveInt | None = None
    """Inference threads. By default, one for each core, within the container's CPU limit."""
    feature_cache_bytes: NonNegativeInt = 256 * MIB
    """Memory for the features of recent images, which make a new prompt on one of them fast."""
    max_request_bytes: Annotated[int, Field(gt=0, lt=2**31)] = 128 * MIB
    """The largest request body or gRPC message."""
    max_buffered_bytes: PositiveInt = 256 * MIB
    """Of all the requests in progress, or --max-request-bytes if that is more. More is refused as overload."""
    max_image_pixels: Annotated[int, Field(gt=0, le=170_000_000)] = MAX_IMAGE_PIXELS
    """The most pixels in one image."""
    max_queued_requests: PositiveInt = 64
    """Requests that may wait for the model. More are refused as overload."""
    max_streams: PositiveInt = 64
    """Open gRPC frame streams. More are refused as overload."""
    body_timeout_s: PositiveInt = 300
    """The time in which a request's whole body or message must arrive."""
    drain_s: NonNegativeInt = 30
    """The time that requests in progress get to finish after SIGTERM or Ctrl-C."""
    log_format: Literal["auto", "text", "json"] = "auto"
    """auto is text on a terminal and JSON elsewhere."""
    log_level: Literal["info", "warning", "error"] = "info"
    """info has a line for each request."""


class Settings(Options, BaseSettings):
    """`Options`, with the environment filling in those that were not given."""

    model_config = SettingsConfigDict(env_prefix="LOOKALIKE_", env_ignore_empty=True, hide_input_in_errors=True)

    @property
    def host_names(self) -> list[str]:
        return self.allowed_hosts.lower().replace(",", " ").split()

    @property
    def is_default_backend(self) -> bool:
        """The only one that needs no torch."""
        return (self.device, self.backend) == ("cpu", "onnx")

    @model_validator(mode="after")
    def _choose_engine(self) -> Self:
        if self.backend == "auto":
            self.backend = "torch" if self.device == "cuda" else "onnx"
        if self.backend == "tensorrt" and self.device != "cuda":
            raise ValueError("--backend tensorrt needs --device cuda")
        choices: tuple[Literal["int8", "float16", "float32"], ...] = ("float16", "float32")
        if self.device == "cpu":
            choices = ("int8", "float32") if self.backend == "onnx" else ("float32", "float16")
        if self.precision == "auto":
            self.precision = choices[0]
        if self.precision not in choices:
            raise ValueError(f"--precision must be {' or '.join(choices)} for {self.backend} on {self.device}")
        return self

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if self.api_key is not None:
            check_api_key(self.api_key.get_secret_value())
        if self.api_key is None and not self.allow_unauthenticated and not _is_loopback(self.host):
            raise ValueError(
                f"--host {self.host} would let other machines in: set LOOKALIKE_API_KEY, "
                "or pass --allow-unauthenticated if only trusted callers can reach this one"
            )
        if (self.tls_cert is None) != (self.tls_key is None) or (self.tls_client_ca and not self.tls_cert):
            raise ValueError("TLS needs both --tls-cert and --tls-key")
        if (self.label_studio_url is None) != (self.label_studio_token is None):
            raise ValueError("Label Studio needs both --label-studio-url and LOOKALIKE_LABEL_STUDIO_TOKEN")
        if self.label_studio_token and not re.fullmatch("[!-~]+", self.label_studio_token.get_secret_value()):
            raise ValueError("Label Studio's token must be printable ASCII, with no space or line break")
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
