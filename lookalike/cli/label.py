"""The options of `lookalike label`."""

import sys
from typing import Annotated, Literal

from pydantic import Field, PositiveInt
from pydantic_settings import CliPositionalArg

from lookalike.cli.options import SOME_FAILED, Command, SearchOrQueries, UserPath


class Label(Command, SearchOrQueries):
    """Label every image in a folder, for CVAT, Label Studio or training. Run it again to resume."""

    folder: CliPositionalArg[UserPath]
    """The images. Subfolders are included."""
    output: UserPath
    """The folder to write."""
    format: list[Literal["coco", "yolo", "cvat", "label-studio", "csv"]] = Field(default=["coco"])
    """May be repeated."""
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

    def cli_cmd(self) -> None:
        if not (self.prompt_set or self.class_ or self.class_list or self.wants_interactions):
            raise ValueError(
                "nothing to look for: give --prompt-set, made with `lookalike prompts create`, or --class or --query"
            )
        if not self.folder.is_dir():
            raise NotADirectoryError(f"{self.folder} is not a folder")
        folder, output = self.folder.resolve(), self.output.resolve()
        if folder == output or (self.images and folder.is_relative_to((output / "images").resolve())):
            raise ValueError(f"--output {self.output} would put copies or labels among the images; name another folder")
        import asyncio

        from lookalike.labelling.job import LabelJob
        from lookalike.labelling.run import label_folder

        job = LabelJob(
            connection=self.connection(),
            search=self.search(),
            wants_interactions=self.wants_interactions,
            formats=self.format,
            copy_images=self.images,
            **self.model_dump(include={"folder", "output", "sample", "draw", "image_url", "concurrency", "overwrite"}),
        )
        if asyncio.run(label_folder(job)):
            sys.exit(SOME_FAILED)
