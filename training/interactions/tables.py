"""The tables that name the ids of an interaction set, and say which classes are scored and which are unseen."""

import ast
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from lookalike.datasets.labels import class_name
from lookalike.datasets.problems import reading
from lookalike.models.inp_cc.config import InteractionClass

NO_INTERACTION = "no interaction"
SWIG_FREQUENCIES = {2: "non-rare", 1: "rare", 0: "unseen"}
LIST_NAMES = {
    "HICO_OBJECTS": "objects",
    "HICO_ACTIONS": "verbs",
    "HICO_INTERACTIONS": "interactions",
    "ZERO_SHOT_INTERACTION_IDS": "zero_shot",
    "SWIG_CATEGORIES": "objects",
    "SWIG_ACTIONS": "verbs",
    "SWIG_INTERACTIONS": "interactions",
}
"""In the Python files of INP-CC's authors, and in a JSON file of the same lists."""


@dataclass(frozen=True)
class ClassTable:
    benchmark: Literal["hico-det", "swig-hoi"] | None
    verbs: Mapping[int, str]
    """By the id that the label files use."""
    objects: Mapping[int, str]
    classes: Sequence[InteractionClass] = ()
    """All that a benchmark has."""
    asked: Sequence[InteractionClass] = ()
    """Its vocabulary at test time."""
    groups: Mapping[str, Sequence[InteractionClass]] = field(default_factory=dict)
    """The classes that it scores, as its results are reported."""


@dataclass
class _Named:
    id: int
    name: str


@dataclass
class _HicoClass:
    action: str
    object: str
    interaction_id: int


@dataclass
class _SwigClass:
    action_id: int
    object_id: int
    frequency: Literal[0, 1, 2]
    evaluation: bool


def read_table(path: Path) -> ClassTable:
    with reading(path):
        lists = _literals(path) if path.suffix.lower() == ".py" else json.loads(path.read_bytes())
        if not isinstance(lists, dict) or not {"verbs", "objects"} <= lists.keys():
            raise ValueError("expected the names of `verbs` and `objects`")
        verbs, objects = _by_id(lists["verbs"]), _by_id(lists["objects"])
        if not (rows := lists.get("interactions")):
            return ClassTable(None, verbs, objects)
        return _hico(verbs, objects, rows, lists["zero_shot"]) if "zero_shot" in lists else _swig(verbs, objects, rows)


def words(name: str) -> str:
    return class_name(name.replace("_", " "))


def _literals(path: Path) -> dict[str, Any]:
    """The file is parsed, never run."""
    try:
        statements = ast.parse(path.read_bytes()).body
    except SyntaxError as error:
        raise ValueError(error) from error
    assigned = {ast.unparse(each.targets[0]): each.value for each in statements if isinstance(each, ast.Assign)}
    return {LIST_NAMES[name]: ast.literal_eval(value) for name, value in assigned.items() if name in LIST_NAMES}


def _by_id(names: object) -> dict[int, str]:
    """SWIG-HOI scores homonyms apart. A name that recurs ends in underscores, which the text towers do not see."""
    if not isinstance(names, dict):
        names = {row.id: row.name for row in TypeAdapter(list[_Named]).validate_python(names)}
    named, uses = {}, Counter[str]()
    for key, name in TypeAdapter(dict[int, str]).validate_python(names).items():
        named[key] = words(name) + "_" * uses[words(name)]
        uses[words(name)] += 1
    return named


def _hico(verbs: dict[int, str], objects: dict[int, str], rows: object, unseen_ids: list[int]) -> ClassTable:
    by_id = {
        row.interaction_id: (words(row.action), words(row.object))
        for row in TypeAdapter(list[_HicoClass]).validate_python(rows)
    }
    groups = {
        name: [each for key, each in by_id.items() if each[0] != NO_INTERACTION and (key in unseen_ids) == unseen]
        for name, unseen in (("seen", False), ("unseen", True))
    }
    from_one, classes = {key + 1: verb for key, verb in verbs.items()}, list(by_id.values())
    return ClassTable("hico-det", from_one, objects, classes, classes, groups)


def _swig(verbs: dict[int, str], objects: dict[int, str], rows: object) -> ClassTable:
    listed = TypeAdapter(list[_SwigClass]).validate_python(rows)
    if any(row.action_id not in verbs or row.object_id not in objects for row in listed):
        raise ValueError("an interaction has an action_id or object_id that has no name")
    by_class = {(verbs[row.action_id], objects[row.object_id]): row for row in listed}
    asked = [each for each, row in by_class.items() if row.evaluation]
    groups = {name: [c for c in asked if by_class[c].frequency == key] for key, name in SWIG_FREQUENCIES.items()}
    return ClassTable("swig-hoi", verbs, objects, list(by_class), asked, groups)
