"""Between a gRPC message's bytes and the fields of the service layer's messages."""

from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.struct_pb2 import ListValue
from pydantic import TypeAdapter

from lookalike.service.schema.errors import InvalidRequest, TooLarge
from lookalike.service.schema.json_text import MAX_JSON_DEPTH
from lookalike.service.schema.messages import MAX_VALUES

VARINT, DELIMITED = 0, 2
FIXED_BYTES = {1: 8, 5: 4}
"""By wire type."""

OPTIONAL_BOXES = {"lookalike.v1.DetectRequest.region", "lookalike.v1.Interaction.object_box"}

PLACES = ("lines", "zones")

_ANY: TypeAdapter[Any] = TypeAdapter(Any)


def read_fields(kind: type[Message], data: bytes) -> dict[str, Any]:
    try:
        _spend_values(kind.DESCRIPTOR, memoryview(data), MAX_VALUES)  # type: ignore[arg-type]
        return _without_typed_lists(fields_of(kind.FromString(data)))
    except DecodeError, IndexError:
        raise InvalidRequest(f"the message is not a valid {kind.DESCRIPTOR.full_name}") from None


def write_fields(kind: type[Message], fields: object) -> bytes:
    """`fields` is a message of the service layer, or a dictionary that may hold some."""
    return kind(**_with_typed_lists(_ANY.dump_python(fields))).SerializeToString()


def _without_typed_lists(fields: dict[str, Any]) -> dict[str, Any]:
    """A `BoxList` stands for the plain list of the same name, in a request or in a frame's."""
    for name in ("person_boxes", "object_boxes", "boxes"):
        if (typed := fields.pop(f"typed_{name}", None)) is not None:
            if name in fields:
                raise InvalidRequest(f"give this or typed_{name}, not both", name)
            fields[name] = [box["xyxy"] for box in typed["boxes"]]
    if "request" in fields:
        _without_typed_lists(fields["request"])
    for place in _places(fields):
        place["points"] = [point["xy"] for point in place["points"]]
    return fields


def _with_typed_lists(fields: dict[str, Any]) -> dict[str, Any]:
    if "click_boxes" in fields:
        fields["typed_click_boxes"] = {"boxes": [{"xyxy": box} for box in fields["click_boxes"]]}
    if "response" in fields:
        _with_typed_lists(fields["response"])
    for place in _places(fields):
        place["points"] = [{"xy": point} for point in place["points"]]
    for kind in PLACES if "totals" in fields else ():
        fields["totals"][kind] = [
            {"name": name, "label": label, "counts": counts}
            for name, by_label in fields["totals"][kind].items()
            for label, counts in by_label.items()
        ]
    return fields


def _places(frame: dict[str, Any]) -> list[dict[str, Any]]:
    return [place for kind in PLACES for place in frame.get("track", {}).get(kind, [])]


def fields_of(message: Message) -> dict[str, Any]:
    """Like `json_format.MessageToDict`, which would turn the image into base64."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            fields[field.name] = dict(value)
        elif field.is_repeated:
            if value or field.full_name not in OPTIONAL_BOXES:
                fields[field.name] = [_plain(item) for item in value]
        elif not field.has_presence or message.HasField(field.name):
            fields[field.name] = _plain(value)
    return fields


def _plain(value: object) -> object:
    if isinstance(value, ListValue):
        return [_plain(value[index]) if item.WhichOneof("kind") else None for index, item in enumerate(value.values)]
    return fields_of(value) if isinstance(value, Message) else value


def _spend_values(kind: Descriptor, data: memoryview, left: int, depth: int = 0) -> int:
    """Counts before parsing, since two bytes on the wire can become a whole object. Returns what is left."""
    if depth > MAX_JSON_DEPTH:
        raise InvalidRequest(f"the message is nested more deeply than the limit of {MAX_JSON_DEPTH} levels")
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        field, wire_type, left = kind.fields_by_number.get(tag >> 3), tag & 7, left - 1
        if wire_type == VARINT:
            _, at = _varint(data, at)
        elif wire_type == DELIMITED:
            length, at = _varint(data, at)
            if at + length > len(data):
                raise DecodeError
            if field and field.message_type:
                left = _spend_values(field.message_type, data[at : at + length], left, depth + 1)
            elif field and field.type == field.TYPE_DOUBLE:
                left -= length // 8
            at += length
        elif wire_type in FIXED_BYTES:
            at += FIXED_BYTES[wire_type]
        else:
            raise DecodeError
        if left < 0:
            raise TooLarge(f"the message has more than the limit of {MAX_VALUES:,} values")
    return left


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[at + index] & 0x7F) << 7 * index
        if data[at + index] < 0x80:
            return value, at + index + 1
    raise DecodeError
