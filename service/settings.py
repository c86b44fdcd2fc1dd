"""Everything an operator can set. Each field is a flag of `lookalike serve` and a LOOKALIKE_* variable."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20
MAX_IMAGE_PIXELS = 110_000_000
"""Above a 108-megapixel phone photo."""

Port = Annotated[int, Field(ge=0, le=65535)]


class Options(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Port = 8000
    """The REST port. 0 takes any free one."""
    grpc_port: Port = 50051
    """The gRPC port. 0 takes any free one."""
    data_dir: Path = platformdirs.user_data_path("lookalike")
    """Where prompt sets are stored."""
    cache_dir: Path = platformdirs.user_cache_path("lookalike")
    """Where models prepared for this machine are kept. Safe to delete."""
    model: Path | None = None
    """A folder written by `lookalike export`, in place of the shipped model."""
    backbone_dir: Path | None = None
    """A folder with the backbone's model.safetensors, for a first start without the model hub."""
    precision: Literal["int8", "float32"] = "int8"
    """Of the network's linear layers."""
    threads: PositiveInt | None = None
    """Inference threads. By default, one for each core."""
    feature_cache_bytes: NonNegativeInt = 256 * MIB
    """Memory for the features of recent images, which make a new prompt on one of them fast."""
    max_request_bytes: Annotated[int, Field(gt=0, lt=2**31)] = 128 * MIB
    """The largest request body or gRPC message."""
    max_image_pixels: Annotated[int, Field(gt=0, le=170_000_000)] = MAX_IMAGE_PIXELS
    """The most pixels in one image."""
    max_queued_requests: PositiveInt = 64
    """Requests that may wait for the model. More are refused as overload."""


class Settings(Options, BaseSettings):
    """`Options`, with the environment filling in those that were not given."""

    model_config = SettingsConfigDict(env_prefix="LOOKALIKE_", env_ignore_empty=True)
