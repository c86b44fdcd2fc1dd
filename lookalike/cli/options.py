"""Options that several commands share, and how boxes and names are spelt in them."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from lookalike.quoting import quoted

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]

SOME_FAILED = 3
"""The exit code when the output is complete but for files or frames that could not be read."""
BOX = "X1,Y1,X2,Y2"


class Options(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Command(Options):
    """One that runs the model in this process, or calls a server."""

    server: str | None = None
    """Such as http://localhost:8000 or grpc://localhost:50051. By default LOOKALIKE_SERVER, or else no server: the
    model runs in this process. The API key is read from LOOKALIKE_API_KEY."""
    timeout_s: PositiveFloat | None = None
    """How long to wait for each of the server's answers: 600 by default, and 30 for a live frame."""
    tls_ca: UserPath | None = None
    """PEM certificates that vouch for the server, in place of the system's."""
    tls_cert: UserPath | None = None
    """A PEM certificate to show the server."""
    tls_key: UserPath | None = None
    """Its private key."""
    data_dir: UserPath | None = None
    """With no server: where prompt sets are stored. This and the next three are as for `lookalike serve`."""
    cache_dir: UserPath | None = None
    """With no server: where prepared models are kept."""
    model: UserPath | None = None
    """With no server: a folder written by `lookalike export`."""
    threads: PositiveInt | None = None
    """With no server: inference threads."""

    def connection(self) -> dict[str, Any]:
        """The client's arguments."""
        return self.model_dump(include={"timeout_s", "tls_ca", "tls_cert", "tls_key"}, exclude_none=True) | {
            "server": self.server or os.environ.get("LOOKALIKE_SERVER") or None,
            "settings": self.model_dump(include={"data_dir", "cache_dir", "model", "threads"}, exclude_none=True),
        }


class Scoring(Options):
    prompt_set: str | None = None
    """The name of a stored set of examples."""
    threshold: float | None = None
    """The lowest score to keep, from 0 to 1."""
    max_detections: int | None = None
    """Keep this many of the best in an image."""

    def scoring(self) -> dict[str, Any]:
        return self.model_dump(include=set(Scoring.model_fields))


class Classes(Options):
    class_: list[str] = Field(default=[], alias="class")
    """A class's name. May be repeated."""
    class_list: UserPath | None = None
    """A text file with a class's name on each line."""

    def classes(self) -> list[str]:
        from lookalike.datasets.labels import class_name, text_lines

        lines = text_lines(self.class_list) if self.class_list else []
        if self.class_list and not any(map(class_name, lines)):
            raise ValueError(f"{self.class_list} names no class")
        return list(dict.fromkeys([*self.class_, *filter(None, map(class_name, lines))]))


class Search(Classes, Scoring):
    region: str | None = None
    """X1,Y1,X2,Y2: look only in this part of the image."""

    def search(self) -> dict[str, Any]:
        """The fields of a detection request."""
        region = self.region and numbers("--region", self.region, BOX)
        return self.scoring() | {
            "classes": self.classes() if self.class_ or self.class_list else None,
            "region": region,
        }


class Boxes(Options):
    box: list[str] = Field(default=[])
    """[LABEL=]X1,Y1,X2,Y2[:SCOPE]: an example, in pixels of the upright image. May be repeated. The scope `similar`
    makes it a correction, and `self` adds this box alone."""
    not_box: list[str] = Field(default=[])
    """The same for a look-alike that must not be found."""

    def examples(self) -> list[Any]:
        return [*_marks("--box", self.box, "box", BOX), *_marks("--not-box", self.not_box, "box", BOX)]


class Marks(Boxes):
    click: list[str] = Field(default=[])
    """[LABEL=]X,Y[:SCOPE]: an example, as a point on it. May be repeated."""
    not_click: list[str] = Field(default=[])
    """The same for a look-alike that must not be found."""

    def clicks(self) -> list[Any]:
        return [*_marks("--click", self.click, "point", "X,Y"), *_marks("--not-click", self.not_click, "point", "X,Y")]


class Queries(Options):
    query: list[str] = Field(default=[])
    """VERB=OBJECT, such as ride=horse, or VERB alone for any object. May be repeated."""
    absent: list[str] = Field(default=[])
    """The same for the people who are not doing it, such as wear=helmet."""
    action: list[str] = Field(default=[])
    """What a person may be doing, with no object to box, such as smoking. May be repeated."""

    @property
    def has_questions(self) -> bool:
        return bool(self.query or self.absent or self.action)

    def questions(self) -> dict[str, Any]:
        """Those fields of a request for interactions."""
        queries = [
            {"verb": verb, "object": thing if equals else None, "absent": absent}
            for absent, texts in ((False, self.query), (True, self.absent))
            for verb, equals, thing in (text.partition("=") for text in texts)
        ]
        return {"queries": queries or None, "actions": self.action or None}


class SearchOrQueries(Queries, Search):
    """For a command that looks either for objects or for interactions."""

    @property
    def wants_interactions(self) -> bool:
        return self.has_questions

    def search(self) -> dict[str, Any]:
        if not self.wants_interactions:
            return super().search()
        if self.class_ or self.class_list or self.region:
            raise ValueError("--class, --class-list and --region are for objects, not interactions")
        return self.scoring() | self.questions()


def _marks(flag: str, texts: list[str], field: str, shape: str) -> list[Any]:
    marks = []
    for label, equals, rest in (text.rpartition("=") for text in texts):
        place, colon, scope = rest.partition(":")
        mark = {"label": label if equals else None, field: numbers(flag, place, shape)}
        marks.append(mark | {"negative": flag.startswith("--not")} | ({"scope": scope} if colon else {}))
    return marks


def numbers(flag: str, text: str, shape: str) -> list[float]:
    """`shape` names them, with commas between."""
    try:
        return [float(part) for part, _ in zip(text.strip(" []()").split(","), shape.split(","), strict=True)]
    except ValueError:
        raise ValueError(f"{flag}: expected {shape}, not {quoted(text)}; see --help") from None
