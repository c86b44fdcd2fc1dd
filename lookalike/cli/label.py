"""The options of `lookalike label`."""

import sys
from typing import Annotated, Literal

from pydantic import Field, PositiveInt
from pydantic_settings import CliPositionalArg

from lookalike.cli.options import SOME_FAILED, Command, SearchOrQueries, UserPath
from lookalike.client.notices import warn


class Label(Command, SearchOrQueries):
    """Label every image and video in a folder, for CVAT, Label Studio or training. Run it again to resume."""

    folder: CliPositionalArg[UserPath]
    """The images and videos, with their subfolders. Or one such file."""
    output: UserPath
    """The folder to write."""
    format: list[Literal["coco", "yolo", "yolo-seg", "yolo-obb", "cvat", "label-studio", "csv", "ppdm"]] = Field(
        default=["coco"]
    )
    """May be repeated."""
    masks: bool = False
    """Write outlines too, and measure each object in the CSV. yolo-seg, yolo-obb and --scale imply it."""
    scale: Annotated[float, Field(gt=1e-15, lt=1e15)] | None = None
    """Units of length for each pixel, such as millimetres, for the CSV's measures."""
    interactions: bool = False
    """Look for the interactions that the set teaches, or the model knows. --query, --absent and --action imply it."""
    videos: bool = True
    """Label the frames of the folder's videos too."""
    every_s: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1
    """Seconds between the frames that are taken. 0 takes them all."""
    val_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Hold out this share of the images, in files of their own. Without it only YOLO is split, with a fifth."""
    sample: PositiveInt | None = None
    """Take only this many images, spread over the folder, to try a prompt."""
    draw: bool = False
    """Also draw each result, into drawn/."""
    images: bool = True
    """Put upright copies of the images beside the labels. Without them, labels refer to your own files."""
    image_url: str = "/data/local-files/?d=images/"
    """For Label Studio: what goes before an image's name in its URL."""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    """Images in progress at once."""
    overwrite: bool = False
    """Replace label files that Lookalike did not write, or that were edited since."""

    @property
    def wants_interactions(self) -> bool:
        return self.interactions or self.has_questions

    def cli_cmd(self) -> None:
        if not (self.prompt_set or self.class_ or self.class_list or self.wants_interactions):
            raise ValueError(
                "nothing to look for: give --prompt-set, made with `lookalike prompts create`, or --class or --query"
            )
        if "ppdm" in self.format and not self.wants_interactions:
            raise ValueError("--format ppdm is for interactions: give --query or --interactions")
        if "ppdm" in self.format and (self.absent or self.action):
            warn(["--format ppdm has no place for the answers to --absent and --action, and leaves them out"])
        if not self.folder.exists():
            raise FileNotFoundError(f"{self.folder} does not exist")
        folder, output = self.folder.resolve(), self.output.resolve()
        if folder == output or (self.images and folder.is_relative_to((output / "images").resolve())):
            raise ValueError(f"--output {self.output} would put copies or labels among the images; name another folder")
        import asyncio

        from lookalike.datasets.formats import yolo
        from lookalike.labelling.job import LabelJob
        from lookalike.labelling.run import label_folder

        task, *others = {yolo.TASKS[x] for x in self.format if x in yolo.TASKS} or [yolo.written_task(self.output)]
        if others:
            raise ValueError("yolo, yolo-seg and yolo-obb write the same files: give each an --output of its own")
        masks = self.masks or self.scale or task != "detect"
        if masks and self.wants_interactions:
            raise ValueError("masks are for objects, not interactions")
        job = LabelJob(
            connection=self.connection(),
            search=self.search() | ({"masks": True} if masks else {}),
            wants_interactions=self.wants_interactions,
            formats=["yolo" if name in yolo.TASKS else name for name in self.format],
            yolo_task=task,
            scale=self.scale or 1,
            copy_images=self.images,
            source=self.folder,
            **self.model_dump(include={"output", "sample", "videos", "every_s", "val_share", "draw", "image_url"}),
            **self.model_dump(include={"concurrency", "overwrite"}),
        )
        if asyncio.run(label_folder(job)):
            sys.exit(SOME_FAILED)
