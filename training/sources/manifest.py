"""The list of sets, as `manifest.yaml` gives it."""

from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, StringConstraints

from lookalike.datasets.problems import reading

MANIFEST = Path(__file__).with_name("manifest.yaml")

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]


class Credit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Literal["train", "held-out"]
    """The head never sees a held-out set, which calibrates and validates it."""
    repository: str = Field(pattern=r"^\w[\w-]*/[\w.-]+$")
    """On GitHub."""
    makers: str
    licence: str


class Source(Credit):
    commit: str = Field(pattern="^[0-9a-f]{40}$")
    format: Literal["yolo", "coco", "voc"]
    paths: list[str] = Field(min_length=1)
    """Folders of images, or COCO files. One is used up before the next, so splits without augmentation come first."""
    names: str | list[str] = []
    """YOLO: the classes, or the `data.yaml` or list that has them."""
    most_images: PositiveInt
    seed: int = 0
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
