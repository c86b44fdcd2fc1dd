"""`lookalike prompts`."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, PositiveInt
from pydantic_settings import CliApp, CliPositionalArg, CliSubCommand

import lookalike
from lookalike.cli.options import BOX, Classes, Command, Marks, Options, UserPath, numbers
from lookalike.client.notices import warn
from lookalike.service.schema.errors import AlreadyExists, InvalidRequest

if TYPE_CHECKING:
    from lookalike.service.schema.messages import PromptSet

log = logging.getLogger(__name__)


class Named(Options):
    name: CliPositionalArg[str]
    """The set's name."""


class SetCommand(Command):
    def cli_cmd(self) -> None:
        with lookalike.Client(**self.connection()) as client:
            self.run(client)

    def run(self, client: lookalike.Client) -> None:
        raise NotImplementedError


class Source(Classes, Marks, Named):
    source: CliPositionalArg[UserPath]
    """An image, with --box, --click or --interaction. Or a COCO, YOLO, VOC or LabelMe folder or label file."""
    interaction: list[str] = Field(default=[])
    """VERB=OBJECT= and then eight numbers, the person's box and the object's: an example of an interaction."""
    shots: PositiveInt = 16
    """From labels: how many images to take for each class. --class and --class-list choose among the classes."""
    images: UserPath | None = None
    """From labels: the folder of the images, if it is not in a usual place."""

    def lots(self) -> Sequence[list[Any]]:
        marks = {"examples": self.examples(), "clicks": self.clicks(), "interactions": list(self._interactions())}
        if any(marks.values()):
            if self.classes():
                raise ValueError("--class chooses among labels; to name an example, write --box LABEL=X1,Y1,X2,Y2")
            return [[{"image": self.source, **marks}]]
        from lookalike.labelling.photos import SUFFIXES
        from lookalike.labelling.set_from_labels import example_lots

        if self.source.suffix.lower() in SUFFIXES:
            raise ValueError(f"say where the examples are in {self.source}, with --box, --click or --interaction")
        return example_lots(self.source, self.images, self.classes(), self.shots)

    def _interactions(self) -> Iterator[dict[str, Any]]:
        for text in self.interaction:
            names, _, place = text.rpartition("=")
            verb, _, thing = names.partition("=")
            boxes = numbers("--interaction", place, f"{BOX},{BOX}")
            yield {"verb": verb, "object": thing, "person_box": boxes[:4], "object_box": boxes[4:]}


class Create(SetCommand, Source):
    """Make a set, from marks on an image or from labels."""

    overwrite: bool = False
    """Replace the set if there is one."""

    def run(self, client: lookalike.Client) -> None:
        with _naming_overwrite():
            print(_summary(_store(client, self.name, self.lots(), create=True, overwrite=self.overwrite)))


class Add(SetCommand, Source):
    """Add examples to a set, such as a mistake with --not-box."""

    def run(self, client: lookalike.Client) -> None:
        print(_summary(_store(client, self.name, self.lots(), create=False)))


class List(SetCommand):
    """Print each set's name, version, examples and interactions, with tabs between."""

    def run(self, client: lookalike.Client) -> None:
        for each in client.list_prompt_sets():
            print(each.name, each.version, each.example_count, each.interaction_count, sep="\t")


class Show(SetCommand, Named):
    """Print a set as JSON, with the id of each example."""

    def run(self, client: lookalike.Client) -> None:
        print(client.get_prompt_set(self.name).model_dump_json(exclude={"warnings"}, ensure_ascii=True))


class Remove(SetCommand, Named):
    """Take one example or interaction out of a set."""

    id: CliPositionalArg[str]
    """As `show` gives it."""

    def run(self, client: lookalike.Client) -> None:
        print(_summary(client.delete_example(self.name, self.id)))


class Delete(SetCommand, Named):
    """Delete a set and its images."""

    def run(self, client: lookalike.Client) -> None:
        client.delete_prompt_set(self.name)


class Thresholds(SetCommand, Named):
    """Print a set's thresholds for each class as JSON, or change them."""

    suggest: bool = False
    """Work them out from the set's own examples, and store them."""
    set: list[str] = Field(default=[])
    """LABEL=SCORE, or LABEL=default. May be repeated."""

    def run(self, client: lookalike.Client) -> None:
        import json

        thresholds = client.get_prompt_set(self.name).thresholds
        if self.suggest:
            suggested = client.suggest_thresholds(self.name)
            warn(suggested.warnings)
            thresholds |= suggested.thresholds
        for label, _, score in (text.rpartition("=") for text in self.set):
            if score != "default":
                (thresholds[label],) = numbers("--set", score, "SCORE")
            elif thresholds.pop(label, None) is None:
                warn([f"{label!r} had no threshold of its own"])
        if self.suggest or self.set:
            thresholds = client.put_thresholds(self.name, thresholds).thresholds
        print(json.dumps(thresholds))


class Saving(Options):
    output: UserPath
    """The file to write."""
    overwrite: bool = False
    """Replace the file if there is one."""

    def save(self, parts: Iterable[bytes]) -> None:
        from lookalike.whole_files import whole_file

        if self.output.exists() and not self.overwrite:
            raise FileExistsError(f"{self.output} exists; pass --overwrite to replace it")
        with whole_file(self.output) as file:
            file.writelines(parts)


class Export(SetCommand, Saving, Named):
    """Save a set as one file, with its images."""

    def run(self, client: lookalike.Client) -> None:
        from lookalike.service.prompt_sets.files import set_file_parts

        # Image by image, since the service's own export is limited to the size of a request.
        self.save(set_file_parts(client.get_prompt_set(self.name), partial(client.get_image, self.name)))


class Image(SetCommand, Saving, Named):
    """Save the image that an example was drawn on."""

    sha256: CliPositionalArg[str]
    """The example's image_sha256, as `show` gives it."""

    def run(self, client: lookalike.Client) -> None:
        self.save([client.get_image(self.name, self.sha256)])


class Import(SetCommand, Named):
    """Make a set from an exported file."""

    file: CliPositionalArg[UserPath]
    """The exported file."""
    overwrite: bool = False
    """Replace the set if there is one."""

    def run(self, client: lookalike.Client) -> None:
        from lookalike.labelling.batches import LOT_BYTES

        with _naming_overwrite():
            print(_summary(self._in_lots(client) if self.file.stat().st_size > LOT_BYTES else self._at_once(client)))

    def _at_once(self, client: lookalike.Client) -> PromptSet:
        stored = client.import_prompt_set(self.name, self.file, create_only=not self.overwrite)
        warn(stored.warnings)
        return stored

    def _in_lots(self, client: lookalike.Client) -> PromptSet:
        from lookalike.labelling.batches import in_lots
        from lookalike.service.prompt_sets.files import read_set_file

        file = read_set_file(self.file.read_bytes())
        images: list[Any] = [(dict(each), len(each.image)) for each in file.images]
        stored = _store(client, self.name, in_lots(images), create=True, overwrite=self.overwrite)
        return client.put_thresholds(self.name, file.thresholds) if file.thresholds else stored


class Prompts(BaseModel):
    """Make, edit, export and import prompt sets: examples that are stored under a name."""

    create: CliSubCommand[Create]
    add: CliSubCommand[Add]
    list: CliSubCommand[List]
    show: CliSubCommand[Show]
    thresholds: CliSubCommand[Thresholds]
    remove: CliSubCommand[Remove]
    delete: CliSubCommand[Delete]
    image: CliSubCommand[Image]
    export: CliSubCommand[Export]
    import_: CliSubCommand[Import] = Field(alias="import")

    def cli_cmd(self) -> None:
        CliApp.run_subcommand(self)


def _store(
    client: lookalike.Client, name: str, lots: Sequence[list[Any]], *, create: bool, overwrite: bool = False
) -> PromptSet:
    if overwrite and len(lots) > 1 and name in [each.name for each in client.list_prompt_sets()]:
        raise ValueError(
            f"these images take {len(lots)} requests, and a failure between them would lose the old {name!r}. "
            "Use another name, or delete that set first"
        )
    stored, sent = None, 0
    try:
        for lot in lots:
            if create and stored is None:
                stored = client.put_prompt_set(name, lot, create_only=not overwrite or len(lots) > 1)
            else:
                stored = client.add_examples(name, lot)
            warn(_naming_images(warning, lot, sent) for warning in stored.warnings)
            sent += len(lot)
    except InvalidRequest as error:
        raise type(error)(_naming_images(str(error), lot, sent)) from None
    finally:
        if stored and sent < (total := sum(map(len, lots))):
            log.error("Only %d of the %d images were stored. %s", sent, total, _summary(stored))
            if create:  # or it would pass for the whole set
                client.delete_prompt_set(name)
                log.error("That part has been deleted again")
    assert stored is not None
    return stored


def _naming_images(message: str, lot: list[Any], sent: int) -> str:
    """The service names an image by its place in one request, which the user never sees."""
    if not (place := re.match(r"images\[(\d+)\]\.?", message)):
        return message
    image = lot[int(place[1])]["image"]
    source = image if isinstance(image, Path) else f"image {sent + int(place[1]) + 1}"
    return f"{source}: {message[place.end() :].removeprefix('image: ').removeprefix(': ')}"


@contextmanager
def _naming_overwrite() -> Iterator[None]:
    try:
        yield
    except AlreadyExists as error:
        raise AlreadyExists(f"{error}; delete it, or pass --overwrite to replace it") from None


def _summary(stored: PromptSet) -> str:
    kinds = Counter(f"not {each.label}" if each.negative else each.label for each in stored.examples)
    kinds.update(f"{each.verb} {each.object}" for each in stored.interactions)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    return f"{stored.name}, version {stored.version}: {listed or 'no examples'}"
