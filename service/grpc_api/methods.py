"""The calls of lookalike.proto that take one message and return one, as translations for the service layer."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from lookalike.service.core import Service
from lookalike.service.messages import DetectRequest, ExampleImages, Message, SetReference
from lookalike.service.set_files import read_set_file

Fields = dict[str, Any]


class Method(NamedTuple):
    check: Callable[[Fields], tuple[Any, ...]]
    """Turns the request's fields into the arguments of `answer`. Runs off the event loop."""
    answer: Callable[..., Awaitable[Message | Fields | None]]
    needs_model: bool = False


def unary_methods(service: Service) -> dict[str, Method]:
    sets = service.prompt_sets

    async def export(name: str) -> Fields:
        return {"file": await sets.export(name, service.settings.max_request_bytes)}

    replace, add = (partial(sets.write, replace=replace) for replace in (True, False))
    return {
        "Detect": Method(lambda fields: (DetectRequest.parse(fields),), service.detect, needs_model=True),
        "ListPromptSets": Method(lambda _: (), sets.list_all),
        "PutPromptSet": Method(_name_and_images, replace, needs_model=True),
        "GetPromptSet": Method(lambda fields: (_name(fields),), sets.read),
        "DeletePromptSet": Method(lambda fields: (_name(fields),), sets.delete),
        "AddExamples": Method(_name_and_images, add, needs_model=True),
        "DeleteExample": Method(lambda fields: (_name(fields), fields["id"]), sets.delete_example),
        "ExportPromptSet": Method(lambda fields: (_name(fields),), export),
        "ImportPromptSet": Method(
            lambda fields: (_name(fields), read_set_file(fields["file"]).images), replace, needs_model=True
        ),
    }


def _name(fields: Fields) -> str:
    return SetReference.parse({"name": fields["name"]}).name


def _name_and_images(fields: Fields) -> tuple[Any, ...]:
    return _name(fields), ExampleImages.parse({"images": fields["images"]}).images
