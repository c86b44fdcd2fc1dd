"""How each call is addressed on each transport, and what a transport has to do."""

from typing import Any, NamedTuple, Protocol

Fields = dict[str, Any]
"""A request or a reply, named and shaped as in lookalike.proto."""


class Route(NamedTuple):
    rpc: str
    verb: str
    path: str
    """Below /v1. Each {name} in it is a field of the request."""
    writes: bool = False
    file_reply: str | None = None
    """The field that a REST reply's whole body is, where that is a file and not JSON."""


SET = "/prompt-sets/{name}"

DETECT = Route("Detect", "POST", "/detect")
INTERACTIONS = Route("DetectInteractions", "POST", "/interactions")
GET_MODEL = Route("GetModel", "GET", "/model")
LIST_SETS = Route("ListPromptSets", "GET", "/prompt-sets")
GET_SET = Route("GetPromptSet", "GET", SET)
PUT_SET = Route("PutPromptSet", "PUT", SET, writes=True)
DELETE_SET = Route("DeletePromptSet", "DELETE", SET, writes=True)
ADD_EXAMPLES = Route("AddExamples", "POST", SET + "/examples", writes=True)
DELETE_EXAMPLE = Route("DeleteExample", "DELETE", SET + "/examples/{id}", writes=True)
GET_IMAGE = Route("GetImage", "GET", SET + "/images/{sha256}", file_reply="image")
PUT_THRESHOLDS = Route("PutThresholds", "PUT", SET + "/thresholds", writes=True)
SUGGEST_THRESHOLDS = Route("SuggestThresholds", "POST", SET + "/thresholds/suggest")
EXPORT_SET = Route("ExportPromptSet", "GET", SET + "/export", file_reply="file")
IMPORT_SET = Route("ImportPromptSet", "POST", SET + "/import", writes=True)


class Transport(Protocol):
    async def send(self, route: Route, request: Fields) -> Fields:
        """One attempt. A transport to a server raises `Failure`."""

    async def close(self) -> None: ...
