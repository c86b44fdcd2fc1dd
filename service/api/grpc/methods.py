"""The calls of lookalike.proto that take one message and return one, as translations for the service layer."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from lookalike.service.core import Service
from lookalike.service.prompt_sets.files import read_set_file
from lookalike.service.schema.messages import (
    DetectRequest,
    ExampleImages,
    ImageReference,
    InteractionRequest,
    Message,
    SetReference,
    Thresholds,
)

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

    async def image(name: str, sha256: str) -> Fields:
        return {"image": await sets.image(name, sha256)}

    async def model() -> Message:
        return service.model

    return {
        "Detect": Method(lambda fields: (DetectRequest.parse(fields),), service.detect, needs_model=True),
        "DetectInteractions": Method(
            lambda fields: (InteractionRequest.parse(fields),), service.interactions, needs_model=True
        ),
        "GetModel": Method(lambda _: (), model),
        "ListPromptSets": Method(lambda _: (), sets.list_all),
        "PutPromptSet": Method(
            lambda fields: (_name(fields), _images(fields), fields.get("create_only", False)),
            lambda name, body, create_only: sets.write(
                name, body.images, replace=True, classes=body.classes, create_only=create_only
            ),
            needs_model=True,
        ),
        "GetPromptSet": Method(lambda fields: (_name(fields),), sets.read),
        "DeletePromptSet": Method(lambda fields: (_name(fields),), sets.delete),
        "AddExamples": Method(
            lambda fields: (_name(fields), _images(fields)),
            lambda name, body: sets.write(name, body.images, replace=False, classes=body.classes),
            needs_model=True,
        ),
        "DeleteExample": Method(lambda fields: (_name(fields), fields["id"]), sets.delete_example),
        "GetImage": Method(lambda fields: (_name(fields), _field(ImageReference, fields)), image),
        "PutThresholds": Method(lambda fields: (_name(fields), _field(Thresholds, fields)), sets.put_thresholds),
        "SuggestThresholds": Method(
            lambda fields: (_name(fields),), lambda n: sets.suggest_thresholds(n), needs_model=True
        ),
        "ExportPromptSet": Method(lambda fields: (_name(fields),), export),
        "ImportPromptSet": Method(
            lambda fields: (_name(fields), read_set_file(fields["file"]), fields.get("create_only", False)),
            lambda name, file, create_only: sets.import_file(name, file, create_only=create_only),
            needs_model=True,
        ),
    }


def _images(fields: Fields) -> ExampleImages:
    return ExampleImages.parse({name: fields[name] for name in ExampleImages.model_fields})


def _name(fields: Fields) -> str:
    return _field(SetReference, fields)


def _field(kind: type[Message], fields: Fields) -> Any:
    """The value of the one field that `kind` has, checked as REST checks it."""
    (name,) = kind.model_fields
    return getattr(kind.parse({name: fields[name]}), name)
