"""`lookalike detect` and `lookalike interactions`."""

import sys
from typing import TYPE_CHECKING, Literal

from pydantic import Field
from pydantic_settings import CliPositionalArg

import lookalike
from lookalike.cli.options import BOX, Boxes, Command, Marks, Options, Queries, Scoring, Search, UserPath, numbers
from lookalike.client.notices import require_counts, require_queries, warn

if TYPE_CHECKING:
    from lookalike.client.results import DetectResult, InteractionResult

DRAWN_BY = "Lookalike"
"""A drawing's EXIF Software, by which it is known to be safe to replace."""
DRAWING_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}


class OneImage(Options):
    image: CliPositionalArg[UserPath]
    """The image file."""
    draw: UserPath | None = None
    """Also draw the result, into this .jpg, .png or .webp file. Only an earlier drawing is ever replaced."""

    def read(self) -> bytes:
        """The image, once it is known that the drawing can be saved."""
        from PIL import ExifTags, Image, UnidentifiedImageError

        if self.draw and self.draw.suffix.lower() not in DRAWING_FORMATS:
            raise ValueError(f"--draw: {self.draw} must end in .jpg, .png or .webp")
        if self.draw and self.draw.exists():
            try:
                with Image.open(self.draw, formats=list(DRAWING_FORMATS.values())) as old:
                    software = old.getexif().get(ExifTags.Base.Software)
            except UnidentifiedImageError:
                software = None
            if software != DRAWN_BY:
                raise FileExistsError(f"--draw: {self.draw} exists, and is not an earlier drawing; name another file")
        return self.image.read_bytes()

    def show(self, result: DetectResult | InteractionResult, image: bytes) -> None:
        from PIL import ExifTags, Image

        from lookalike.whole_files import whole_file

        warn(result.warnings)
        if self.draw:
            exif = Image.Exif()
            exif[ExifTags.Base.Software] = DRAWN_BY
            with whole_file(self.draw) as file:
                kind = DRAWING_FORMATS[self.draw.suffix.lower()]
                result.draw(image).save(file, kind, exif=exif, quality=90, compress_level=3, icc_profile=None)


class Detect(Command, Search, Marks, OneImage):
    """Find everything in an image that looks like your examples."""

    format: Literal["json", "csv", "counts"] = "json"
    """What to print: the whole reply, a CSV row for each box, or a CSV row of counts."""
    masks: bool = False
    """Also outline each object."""

    def cli_cmd(self) -> None:
        from lookalike.client.progress import progress_bar
        from lookalike.datasets.formats.tables import box_table, count_table
        from lookalike.datasets.predictions import Entry

        if not (self.box or self.click or self.prompt_set or self.class_ or self.class_list):
            raise ValueError("nothing to look for: give --box, --click, --class or --prompt-set")
        image = self.read()
        with lookalike.Client(**self.connection()) as client, progress_bar():
            result = client.detect(
                image, examples=self.examples(), clicks=self.clicks(), masks=self.masks, **self.search()
            )
        require_counts(result)
        self.show(result, image)
        entries = [Entry(str(self.image), self.image.name, result)]
        boxes = box_table(entries, scale=1 if self.masks else None)
        tables = {"csv": boxes, "counts": count_table(sorted(result.counts), entries, {})}
        text = "".join(tables.get(self.format) or [result.model_dump_json(), "\n"])
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))  # UTF-8, whatever the console's code page


class Interactions(Command, Scoring, Boxes, Queries, OneImage):
    """Find people who do things with objects in an image."""

    person_box: list[str] = Field(default=[])
    """X1,Y1,X2,Y2: ask about this person only. May be repeated."""
    object_box: list[str] = Field(default=[])
    """The same for an object."""

    def cli_cmd(self) -> None:
        from lookalike.client.progress import progress_bar

        image = self.read()
        with lookalike.Client(**self.connection()) as client, progress_bar():
            result = client.interactions(
                image,
                person_boxes=[numbers("--person-box", text, BOX) for text in self.person_box] or None,
                object_boxes=[numbers("--object-box", text, BOX) for text in self.object_box] or None,
                examples=self.examples(),
                **self.questions(),
                **self.scoring(),
            )
        require_queries(result, self.questions())
        self.show(result, image)
        print(result.model_dump_json(ensure_ascii=True))
