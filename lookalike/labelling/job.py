"""What a run over a folder is asked to do. `lookalike label --help` describes the fields."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class LabelJob:
    connection: dict[str, Any]
    """The client's arguments."""
    search: dict[str, Any]
    """The fields of each request, but for its image."""
    wants_interactions: bool
    source: Path
    """A folder, or one file."""
    output: Path
    formats: Collection[str]
    sample: int | None
    videos: bool
    every_s: float
    val_share: float | None
    scale: float
    yolo_task: str
    draw: bool
    copy_images: bool
    image_url: str
    concurrency: int
    overwrite: bool

    @property
    def folder(self) -> Path:
        return self.source if self.source.is_dir() else self.source.parent

    @property
    def prompt_set(self) -> str | None:
        return self.search.get("prompt_set")
