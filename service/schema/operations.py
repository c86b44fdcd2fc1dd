"""The one table of the API's calls. REST, gRPC and the client's transports are all built from it.

A new call needs a row here, an rpc in lookalike.proto, a method of its name on `Service` or `PromptSets`, and a method
of the client.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from string import Formatter
from typing import Any, Literal

from lookalike.service.schema.messages import (
    DetectRequest,
    DetectResponse,
    Draft,
    ExampleImages,
    InteractionRequest,
    InteractionResponse,
    Message,
    ModelInfo,
    PromptSet,
    PromptSetList,
    SegmentRequest,
    SegmentResponse,
    SetUpdate,
    SuggestedThresholds,
    Target,
    Thresholds,
)
from lookalike.service.schema.set_file import SetFile

Fields = dict[str, Any]
"""A request or a reply, named and shaped as in lookalike.proto."""


@dataclass(frozen=True)
class Operation:
    name: str
    """Of the method that answers it, and its `operation` in logs and metrics."""
    route: str
    """A verb, and a path below /v1. Each {name} in it is a field of `Target`."""
    body: type[Message] | None
    reply: type[Message] | Literal["image", "file"] | None
    """Or the one field of a reply that over REST is a file."""
    summary: str
    _: KW_ONLY
    conditions: tuple[str, ...] = ()
    """More fields of `Target`, which over REST are headers."""
    needs_model: bool = False
    repeatable: bool = True
    """Whether it is safe to send again when nobody knows if it arrived."""
    streams: bool = False
    """Whether gRPC also has it for a stream of frames."""

    @property
    def rpc(self) -> str:
        return self.name.title().replace("_", "")

    @property
    def verb(self) -> str:
        return self.route.split()[0]

    @property
    def path(self) -> str:
        return self.route.split()[1]

    @property
    def path_fields(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.path) if name]

    def target(self, fields: Mapping[str, Any]) -> Target:
        return Target.parse({name: fields[name] for name in (*self.path_fields, *self.conditions) if name in fields})


OPERATIONS: list[Operation] = []
SETS = "/prompt-sets"
_SET = SETS + "/{name}"
_DRAFT = _SET + "/drafts/{draft}"
_CHANGING, _REPLACING = ("if_version",), ("if_version", "create_only")


def _row(operation: Operation) -> Operation:
    OPERATIONS.append(operation)
    return operation


# fmt: off
DETECT = _row(Operation(
    "detect", "POST /detect", DetectRequest, DetectResponse,
    "Find everything that looks like the `examples` or `clicks`, the named `classes`, or a `prompt_set`.",
    needs_model=True, streams=True))
DETECT_INTERACTIONS = _row(Operation(
    "detect_interactions", "POST /interactions", InteractionRequest, InteractionResponse,
    "Find people who do things with objects.", needs_model=True, streams=True))
SEGMENT = _row(Operation(
    "segment", "POST /segment", SegmentRequest, SegmentResponse,
    "Outline the object in each of the `boxes`.", needs_model=True))
GET_MODEL = _row(Operation(
    "get_model", "GET /model", None, ModelInfo,
    "Name the model and its default thresholds."))
LIST_PROMPT_SETS = _row(Operation(
    "list_prompt_sets", f"GET {SETS}", None, PromptSetList,
    "List the sets by name."))
PUT_PROMPT_SET = _row(Operation(
    "put_prompt_set", f"PUT {_SET}", ExampleImages, PromptSet,
    "Create the set, or replace all that it holds.", conditions=_REPLACING, needs_model=True, repeatable=False))
GET_PROMPT_SET = _row(Operation(
    "get_prompt_set", f"GET {_SET}", None, PromptSet,
    "Show the set."))
UPDATE_PROMPT_SET = _row(Operation(
    "update_prompt_set", f"PATCH {_SET}", SetUpdate, PromptSet,
    "Change some thresholds or class names, and leave the rest.", conditions=_CHANGING, repeatable=False))
DELETE_PROMPT_SET = _row(Operation(
    "delete_prompt_set", f"DELETE {_SET}", None, None,
    "Delete the set and its images.", repeatable=False))
ADD_EXAMPLES = _row(Operation(
    "add_examples", f"POST {_SET}/examples", ExampleImages, PromptSet,
    "Add what the set does not hold yet.", conditions=_CHANGING, needs_model=True))
DELETE_EXAMPLE = _row(Operation(
    "delete_example", f"DELETE {_SET}/examples/{{id}}", None, PromptSet,
    "Takes the id of an example, an interaction or a complete image.", repeatable=False))
GET_IMAGE = _row(Operation(
    "get_image", f"GET {_SET}/images/{{sha256}}", None, "image",
    "A source image, as it was given."))
PUT_THRESHOLDS = _row(Operation(
    "put_thresholds", f"PUT {_SET}/thresholds", Thresholds, PromptSet,
    "Replace all the set's thresholds.", conditions=_CHANGING, repeatable=False))
SUGGEST_THRESHOLDS = _row(Operation(
    "suggest_thresholds", f"POST {_SET}/thresholds/suggest", None, SuggestedThresholds,
    "Work thresholds out from the set's own examples. Nothing is stored.", needs_model=True))
EXPORT_PROMPT_SET = _row(Operation(
    "export_prompt_set", f"GET {_SET}/export", None, "file",
    "The set as one file, with its source images."))
IMPORT_PROMPT_SET = _row(Operation(
    "import_prompt_set", f"POST {_SET}/import", SetFile, PromptSet,
    "Create or replace the set from an exported file.", conditions=_REPLACING, needs_model=True, repeatable=False))
CREATE_DRAFT = _row(Operation(
    "create_draft", f"POST {_SET}/drafts", None, Draft,
    "Start a set that takes several requests. Nobody sees it until it is committed.", conditions=_REPLACING))
ADD_TO_DRAFT = _row(Operation(
    "add_to_draft", f"POST {_DRAFT}/examples", ExampleImages, PromptSet,
    "Add what the draft does not hold yet.", needs_model=True))
COMMIT_DRAFT = _row(Operation(
    "commit_draft", f"POST {_DRAFT}/commit", None, PromptSet,
    "Create or replace the set from the draft, in one step.", conditions=_REPLACING, repeatable=False))
DELETE_DRAFT = _row(Operation(
    "delete_draft", f"DELETE {_DRAFT}", None, None,
    "Throw the draft away.", repeatable=False))
# fmt: on
