"""The list of sets, as `manifest.yaml` gives it."""

from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, StringConstraints

from lookalike.datasets.problems import reading

MANIFEST = Path(__file__).with_name("manifest.yaml")

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]
Repository = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*/[\w.-]+$")]
CommitId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{40}$")]


class Credit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Literal["train", "held-out"]
    """The head never sees a held-out set, which calibrates and validates it."""
    repository: Repository
    """On GitHub."""
    makers: str
    licence: str


class Labels(BaseModel):
    model_config = ConfigDict(extra="forbid")

    repository: Repository
    commit: CommitId
    paths: list[str] = Field(min_length=1)
    """The folders of label files."""


class Source(Credit):
    commit: CommitId
    labels: Labels | None = None
    """Where the labels and `names` are, if not with the photos."""
    format: Literal["yolo", "coco", "voc"]
    paths: list[str] = Field(min_length=1)
    """Folders of images, or COCO files. One is used up before the next, so splits without augmentation come first."""
    names: str | list[str] = []
    """YOLO: the classes, or the `data.yaml` or list that has them."""
    most_images: PositiveInt
    seed: int = 0
    without: set[str] = set()
    """Images that are left out, by file name without the suffix."""
    side: PositiveInt | None = None
    """The longest side in pixels. By default it follows from the size of the objects."""
    quality: int = Field(default=60, ge=0, le=100)
    """Of the WebP files."""
    drop: list[str] = []
    """Classes whose boxes are left out."""
    merge: dict[str, str] = {}
    """New names for classes. Those with the same new name become one."""


class Unrecorded(Credit):
    images: PositiveInt


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sets: dict[Name, Source]
    unrecorded: dict[Name, Unrecorded] = {}
    """Sets of which the source is known but not the sample, so that they cannot be built."""


def read_manifest(path: Path) -> Manifest:
    with reading(path):
        return Manifest.model_validate(yaml.safe_load(path.read_bytes()))
