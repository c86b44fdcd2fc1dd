"""`lookalike prompts`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, PositiveInt
from pydantic_settings import CliApp, CliPositionalArg, CliSubCommand

import lookalike
from lookalike.cli.options import BOX, Classes, Command, Marks, Options, UserPath, numbers
from lookalike.client.notices import warn
from lookalike.service.schema.errors import AlreadyExists, InvalidRequest, VersionMismatch

if TYPE_CHECKING:
    from lookalike.service.schema.messages import PromptSet


class Named(Options):
    name: CliPositionalArg[str]
    """The set's name."""


class SetCommand(Command):
    def cli_cmd(self) -> None:
        from lookalike.whole_files import unwinding_on_sigterm

        with unwinding_on_sigterm(), lookalike.Client(**self.connection()) as client:  # so that no draft stays open
            self.run(client)

    def run(self, client: lookalike.Client) -> None:
        raise NotImplementedError


class Source(Classes, Marks, Named):
    source: CliPositionalArg[UserPath | None] = None
    """An image, with --box, --click, --interaction or --complete. Or a folder or file of labels."""
    interaction: list[str] = Field(default=[])
    """VERB=OBJECT= and then eight numbers, the person's box and the object's: an example of an interaction."""
    complete: bool = False
    """Every object of the set's classes is boxed on this image, so the rest is background."""
    by_name: list[str] = Field(default=[])
    """A class to look for by its name, without an example. May be repeated."""
    shots: PositiveInt = 16
    """From labels: how many images to take for each class. --class and --class-list choose among the classes."""
    partly_labelled: bool = False
    """From labels: some objects have no box, so no image is complete."""
    images: UserPath | None = None
    """From labels: the folder of the images, if it is not in a usual place."""

    def example_images(self, held: Iterable[str] = ()) -> list[Any]:
        """`held` are the classes that the set already has."""
        from lookalike.datasets.image_files import IMAGE_SUFFIXES
        from lookalike.labelling.set_from_labels import example_images

        marks = {"examples": self.examples(), "clicks": self.clicks(), "interactions": list(self._interactions())}
        if self.source is None:
            if any(marks.values()) or self.complete or self.classes() or not self.by_name:
                raise ValueError("give an image or labels after the set's name, or else --by-name alone")
            return []
        if not any(marks.values()) and self.source.suffix.lower() not in IMAGE_SUFFIXES:
            if self.complete:
                raise ValueError("--complete is for one image; from labels, each image that keeps all its boxes is")
            classes, others = self.classes(), {*held, *self.by_name}
            return example_images(
                self.source, self.images, classes, self.shots, others, partly_labelled=self.partly_labelled
            )
        if not any(marks.values()) and not self.complete:
            raise ValueError(f"say where the examples are in {self.source}, with --box, --click or --interaction")
        if self.classes():
            raise ValueError("--class chooses among labels; to name an example, write --box LABEL=X1,Y1,X2,Y2")
        return [{"image": self.source, "complete": self.complete, **marks}]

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
        images = self.example_images()
        _store(
            partial(client.put_prompt_set, self.name, images, classes=self.by_name, create_only=not self.overwrite),
            images,
        )


class Add(SetCommand, Source):
    """Add examples to a set, such as a mistake with --not-box."""

    def run(self, client: lookalike.Client) -> None:
        images = self.example_images(client.get_prompt_set(self.name).labels)
        _store(partial(client.add_examples, self.name, images, classes=self.by_name), images)


class Review(SetCommand, Named):
    """Update a set from reviewed labels: their boxes become examples, and what it wrongly finds there negatives."""

    labels: CliPositionalArg[UserPath]
    """An export of CVAT or Label Studio, or with --all any folder or file of labels."""
    images: UserPath | None = None
    """The folder of the images, if it is not in a usual place."""
    all: bool = False
    """Every image was reviewed, even those that show no sign of it."""
    threshold: float | None = None
    """The one that the images were labelled with, if it was not the set's."""

    def run(self, client: lookalike.Client) -> None:
        from lookalike.labelling.set_from_review import read_reviewed, reviewed_images

        labelled, reviewed = read_reviewed(self.labels, self.images, everything=self.all)
        images = reviewed_images(client, self.name, labelled, reviewed, self.threshold)
        _store(partial(client.add_examples, self.name, images), images)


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
    """Take one example, interaction or complete image out of a set, or class names."""

    id: CliPositionalArg[str | None] = None
    """As `show` gives it."""
    by_name: list[str] = Field(default=[])
    """A class to look for by its name no longer. May be repeated."""

    def run(self, client: lookalike.Client) -> None:
        if (self.id is None) == (not self.by_name):
            raise ValueError("give either an id or --by-name")
        if self.id is not None:
            _store(partial(client.delete_example, self.name, self.id))
        elif strays := set(self.by_name).difference(client.get_prompt_set(self.name).classes):
            raise ValueError(f"{self.name!r} has no class name {min(strays)!r}")
        else:
            print(_summary(client.update_prompt_set(self.name, remove_classes=self.by_name)))


class Delete(SetCommand, Named):
    """Delete a set and its images."""

    def run(self, client: lookalike.Client) -> None:
        client.delete_prompt_set(self.name)


class Thresholds(SetCommand, Named):
    """Print a set's thresholds for each class as JSON, or change them."""

    suggest: bool = False
    """Work them out from the set's own examples, and store them."""
    set: list[str] = Field(default=[])
    """LABEL=SCORE, VERB=OBJECT=SCORE, or LABEL=default. May be repeated."""

    def run(self, client: lookalike.Client) -> None:
        import json

        from lookalike.service.schema.doings import taught_label

        stored, changed, removed, version = client.get_prompt_set(self.name), dict[str, float](), list[str](), None
        if self.suggest:
            suggested = client.suggest_thresholds(self.name)
            warn(suggested.warnings)
            changed, version = suggested.thresholds, suggested.prompt_set_version
        taught = set(map(taught_label, stored.interactions))
        for label, _, score in (text.rpartition("=") for text in self.set):
            if (spaced := label.replace("=", " ", 1)) in taught:
                label = spaced
            if score != "default":
                (changed[label],) = numbers("--set", score, "SCORE")
                continue
            removed.append(label)
            if changed.pop(label, stored.thresholds.get(label)) is None:
                warn([f"{label!r} had no threshold of its own"])
        if changed or removed:
            try:
                stored = client.update_prompt_set(
                    self.name, thresholds=changed, remove_thresholds=removed, if_version=version
                )
            except VersionMismatch as error:
                error.add_note("It was changed while the thresholds were worked out, so none was stored. Try again.")
                raise
        print(json.dumps(stored.thresholds))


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
        from lookalike.service.prompt_sets.exporting import set_file_parts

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
        _store(partial(client.import_prompt_set, self.name, self.file, create_only=not self.overwrite))


class Prompts(BaseModel):
    """Make, edit, export and import prompt sets: examples that are stored under a name."""

    create: CliSubCommand[Create]
    add: CliSubCommand[Add]
    review: CliSubCommand[Review]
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


def _store(write: Callable[[], PromptSet], images: Sequence[Any] = ()) -> None:
    """The service names an image by its place among `images`, and the user knows it by its file."""
    from lookalike.client.batches import IMAGE_PLACE
    from lookalike.client.progress import progress_bar

    def by_file(text: str) -> str:
        if not (images and (place := IMAGE_PLACE.match(text))):
            return text
        within = text[place.end("image") + 1 :].removeprefix(".image").lstrip(".: ")
        return ": ".join(filter(None, [str(images[int(place["image"])]["image"]), within]))

    try:
        with progress_bar():
            stored = write()
    except AlreadyExists as error:
        raise AlreadyExists(f"{error}; delete it, or pass --overwrite to replace it") from None
    except InvalidRequest as error:
        error.field = error.field and by_file(error.field)
        raise
    warn(map(by_file, stored.warnings))
    print(_summary(stored))


def _summary(stored: PromptSet) -> str:
    kinds = Counter(f"not {each.label}" if each.negative else each.label for each in stored.examples)
    kinds.update(f"{each.verb} {each.object}" for each in stored.interactions)
    parts = [f"{count} {kind}" for kind, count in kinds.most_common()] + [f"{each} by name" for each in stored.classes]
    complete = f"; complete images: {len(stored.complete_images)}" if stored.complete_images else ""
    return f"{stored.name}, version {stored.version}: {', '.join(parts) or 'no examples'}{complete}"
