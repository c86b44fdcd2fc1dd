from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Box(_message.Message):
    __slots__ = ("xyxy",)
    XYXY_FIELD_NUMBER: _ClassVar[int]
    xyxy: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, xyxy: _Optional[_Iterable[float]] = ...) -> None: ...

class BoxList(_message.Message):
    __slots__ = ("boxes",)
    BOXES_FIELD_NUMBER: _ClassVar[int]
    boxes: _containers.RepeatedCompositeFieldContainer[Box]
    def __init__(self, boxes: _Optional[_Iterable[_Union[Box, _Mapping]]] = ...) -> None: ...

class Example(_message.Message):
    __slots__ = ("label", "box", "negative", "scope")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    label: str
    box: _containers.RepeatedScalarFieldContainer[float]
    negative: bool
    scope: str
    def __init__(self, label: _Optional[str] = ..., box: _Optional[_Iterable[float]] = ..., negative: _Optional[bool] = ..., scope: _Optional[str] = ...) -> None: ...

class Click(_message.Message):
    __slots__ = ("label", "point", "negative", "scope")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    label: str
    point: _containers.RepeatedScalarFieldContainer[float]
    negative: bool
    scope: str
    def __init__(self, label: _Optional[str] = ..., point: _Optional[_Iterable[float]] = ..., negative: _Optional[bool] = ..., scope: _Optional[str] = ...) -> None: ...

class DetectRequest(_message.Message):
    __slots__ = ("image", "examples", "prompt_set", "threshold", "max_detections", "clicks", "classes", "region", "masks")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    MAX_DETECTIONS_FIELD_NUMBER: _ClassVar[int]
    CLICKS_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    prompt_set: str
    threshold: float
    max_detections: int
    clicks: _containers.RepeatedCompositeFieldContainer[Click]
    classes: _containers.RepeatedScalarFieldContainer[str]
    region: _containers.RepeatedScalarFieldContainer[float]
    masks: bool
    def __init__(self, image: _Optional[bytes] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., prompt_set: _Optional[str] = ..., threshold: _Optional[float] = ..., max_detections: _Optional[int] = ..., clicks: _Optional[_Iterable[_Union[Click, _Mapping]]] = ..., classes: _Optional[_Iterable[str]] = ..., region: _Optional[_Iterable[float]] = ..., masks: _Optional[bool] = ...) -> None: ...

class Detection(_message.Message):
    __slots__ = ("label", "score", "box", "mask", "area", "polygons", "rotated_box", "track_id")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    AREA_FIELD_NUMBER: _ClassVar[int]
    POLYGONS_FIELD_NUMBER: _ClassVar[int]
    ROTATED_BOX_FIELD_NUMBER: _ClassVar[int]
    TRACK_ID_FIELD_NUMBER: _ClassVar[int]
    label: str
    score: float
    box: _containers.RepeatedScalarFieldContainer[float]
    mask: Rle
    area: int
    polygons: _struct_pb2.ListValue
    rotated_box: _struct_pb2.ListValue
    track_id: int
    def __init__(self, label: _Optional[str] = ..., score: _Optional[float] = ..., box: _Optional[_Iterable[float]] = ..., mask: _Optional[_Union[Rle, _Mapping]] = ..., area: _Optional[int] = ..., polygons: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., rotated_box: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., track_id: _Optional[int] = ...) -> None: ...

class DetectResponse(_message.Message):
    __slots__ = ("width", "height", "detections", "counts", "truncated", "warnings", "model", "prompt_set_version", "threshold", "thresholds", "click_boxes", "typed_click_boxes", "open_classes")
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    DETECTIONS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_VERSION_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    CLICK_BOXES_FIELD_NUMBER: _ClassVar[int]
    TYPED_CLICK_BOXES_FIELD_NUMBER: _ClassVar[int]
    OPEN_CLASSES_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    detections: _containers.RepeatedCompositeFieldContainer[Detection]
    counts: _containers.ScalarMap[str, int]
    truncated: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    model: str
    prompt_set_version: int
    threshold: float
    thresholds: _containers.ScalarMap[str, float]
    click_boxes: _struct_pb2.ListValue
    typed_click_boxes: BoxList
    open_classes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., detections: _Optional[_Iterable[_Union[Detection, _Mapping]]] = ..., counts: _Optional[_Mapping[str, int]] = ..., truncated: _Optional[bool] = ..., warnings: _Optional[_Iterable[str]] = ..., model: _Optional[str] = ..., prompt_set_version: _Optional[int] = ..., threshold: _Optional[float] = ..., thresholds: _Optional[_Mapping[str, float]] = ..., click_boxes: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., typed_click_boxes: _Optional[_Union[BoxList, _Mapping]] = ..., open_classes: _Optional[_Iterable[str]] = ...) -> None: ...

class Rle(_message.Message):
    __slots__ = ("size", "counts")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    size: _containers.RepeatedScalarFieldContainer[int]
    counts: str
    def __init__(self, size: _Optional[_Iterable[int]] = ..., counts: _Optional[str] = ...) -> None: ...

class Segment(_message.Message):
    __slots__ = ("mask", "area", "polygons", "rotated_box")
    MASK_FIELD_NUMBER: _ClassVar[int]
    AREA_FIELD_NUMBER: _ClassVar[int]
    POLYGONS_FIELD_NUMBER: _ClassVar[int]
    ROTATED_BOX_FIELD_NUMBER: _ClassVar[int]
    mask: Rle
    area: int
    polygons: _struct_pb2.ListValue
    rotated_box: _struct_pb2.ListValue
    def __init__(self, mask: _Optional[_Union[Rle, _Mapping]] = ..., area: _Optional[int] = ..., polygons: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., rotated_box: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ...) -> None: ...

class SegmentRequest(_message.Message):
    __slots__ = ("image", "boxes", "typed_boxes")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    BOXES_FIELD_NUMBER: _ClassVar[int]
    TYPED_BOXES_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    boxes: _struct_pb2.ListValue
    typed_boxes: BoxList
    def __init__(self, image: _Optional[bytes] = ..., boxes: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., typed_boxes: _Optional[_Union[BoxList, _Mapping]] = ...) -> None: ...

class SegmentResponse(_message.Message):
    __slots__ = ("width", "height", "segments", "warnings")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    segments: _containers.RepeatedCompositeFieldContainer[Segment]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., segments: _Optional[_Iterable[_Union[Segment, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("frame_id", "request", "track", "time_s")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    request: DetectRequest
    track: TrackOptions
    time_s: float
    def __init__(self, frame_id: _Optional[int] = ..., request: _Optional[_Union[DetectRequest, _Mapping]] = ..., track: _Optional[_Union[TrackOptions, _Mapping]] = ..., time_s: _Optional[float] = ...) -> None: ...

class FrameResult(_message.Message):
    __slots__ = ("frame_id", "dropped_frames", "response", "error", "events", "totals")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    dropped_frames: int
    response: DetectResponse
    error: FrameError
    events: _containers.RepeatedCompositeFieldContainer[Event]
    totals: Totals
    def __init__(self, frame_id: _Optional[int] = ..., dropped_frames: _Optional[int] = ..., response: _Optional[_Union[DetectResponse, _Mapping]] = ..., error: _Optional[_Union[FrameError, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., totals: _Optional[_Union[Totals, _Mapping]] = ...) -> None: ...

class Point(_message.Message):
    __slots__ = ("xy",)
    XY_FIELD_NUMBER: _ClassVar[int]
    xy: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, xy: _Optional[_Iterable[float]] = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ("name", "points")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    points: _containers.RepeatedCompositeFieldContainer[Point]
    def __init__(self, name: _Optional[str] = ..., points: _Optional[_Iterable[_Union[Point, _Mapping]]] = ...) -> None: ...

class TrackOptions(_message.Message):
    __slots__ = ("lines", "zones", "anchor", "dwell_s", "hold_s", "forget_s", "still_frames")
    LINES_FIELD_NUMBER: _ClassVar[int]
    ZONES_FIELD_NUMBER: _ClassVar[int]
    ANCHOR_FIELD_NUMBER: _ClassVar[int]
    DWELL_S_FIELD_NUMBER: _ClassVar[int]
    HOLD_S_FIELD_NUMBER: _ClassVar[int]
    FORGET_S_FIELD_NUMBER: _ClassVar[int]
    STILL_FRAMES_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[Place]
    zones: _containers.RepeatedCompositeFieldContainer[Place]
    anchor: str
    dwell_s: float
    hold_s: float
    forget_s: float
    still_frames: str
    def __init__(self, lines: _Optional[_Iterable[_Union[Place, _Mapping]]] = ..., zones: _Optional[_Iterable[_Union[Place, _Mapping]]] = ..., anchor: _Optional[str] = ..., dwell_s: _Optional[float] = ..., hold_s: _Optional[float] = ..., forget_s: _Optional[float] = ..., still_frames: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("id", "type", "name", "track_id", "label", "box", "direction", "duration_s")
    ID_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TRACK_ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    id: str
    type: str
    name: str
    track_id: int
    label: str
    box: _containers.RepeatedScalarFieldContainer[float]
    direction: str
    duration_s: float
    def __init__(self, id: _Optional[str] = ..., type: _Optional[str] = ..., name: _Optional[str] = ..., track_id: _Optional[int] = ..., label: _Optional[str] = ..., box: _Optional[_Iterable[float]] = ..., direction: _Optional[str] = ..., duration_s: _Optional[float] = ...) -> None: ...

class PlaceTotal(_message.Message):
    __slots__ = ("name", "label", "counts")
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    label: str
    counts: _containers.ScalarMap[str, int]
    def __init__(self, name: _Optional[str] = ..., label: _Optional[str] = ..., counts: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Totals(_message.Message):
    __slots__ = ("seen", "present", "lines", "zones")
    class SeenEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class PresentEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    SEEN_FIELD_NUMBER: _ClassVar[int]
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    ZONES_FIELD_NUMBER: _ClassVar[int]
    seen: _containers.ScalarMap[str, int]
    present: _containers.ScalarMap[str, int]
    lines: _containers.RepeatedCompositeFieldContainer[PlaceTotal]
    zones: _containers.RepeatedCompositeFieldContainer[PlaceTotal]
    def __init__(self, seen: _Optional[_Mapping[str, int]] = ..., present: _Optional[_Mapping[str, int]] = ..., lines: _Optional[_Iterable[_Union[PlaceTotal, _Mapping]]] = ..., zones: _Optional[_Iterable[_Union[PlaceTotal, _Mapping]]] = ...) -> None: ...

class FrameError(_message.Message):
    __slots__ = ("code", "detail", "field", "kind")
    CODE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    code: str
    detail: str
    field: str
    kind: str
    def __init__(self, code: _Optional[str] = ..., detail: _Optional[str] = ..., field: _Optional[str] = ..., kind: _Optional[str] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("verb", "object", "absent")
    VERB_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    verb: str
    object: str
    absent: bool
    def __init__(self, verb: _Optional[str] = ..., object: _Optional[str] = ..., absent: _Optional[bool] = ...) -> None: ...

class InteractionRequest(_message.Message):
    __slots__ = ("image", "queries", "person_boxes", "object_boxes", "examples", "prompt_set", "threshold", "max_detections", "typed_person_boxes", "typed_object_boxes", "actions")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    PERSON_BOXES_FIELD_NUMBER: _ClassVar[int]
    OBJECT_BOXES_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    MAX_DETECTIONS_FIELD_NUMBER: _ClassVar[int]
    TYPED_PERSON_BOXES_FIELD_NUMBER: _ClassVar[int]
    TYPED_OBJECT_BOXES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    person_boxes: _struct_pb2.ListValue
    object_boxes: _struct_pb2.ListValue
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    prompt_set: str
    threshold: float
    max_detections: int
    typed_person_boxes: BoxList
    typed_object_boxes: BoxList
    actions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, image: _Optional[bytes] = ..., queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., person_boxes: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., object_boxes: _Optional[_Union[_struct_pb2.ListValue, _Mapping]] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., prompt_set: _Optional[str] = ..., threshold: _Optional[float] = ..., max_detections: _Optional[int] = ..., typed_person_boxes: _Optional[_Union[BoxList, _Mapping]] = ..., typed_object_boxes: _Optional[_Union[BoxList, _Mapping]] = ..., actions: _Optional[_Iterable[str]] = ...) -> None: ...

class Interaction(_message.Message):
    __slots__ = ("verb", "object", "score", "person_box", "object_box", "absent", "track_id")
    VERB_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    PERSON_BOX_FIELD_NUMBER: _ClassVar[int]
    OBJECT_BOX_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    TRACK_ID_FIELD_NUMBER: _ClassVar[int]
    verb: str
    object: str
    score: float
    person_box: _containers.RepeatedScalarFieldContainer[float]
    object_box: _containers.RepeatedScalarFieldContainer[float]
    absent: bool
    track_id: int
    def __init__(self, verb: _Optional[str] = ..., object: _Optional[str] = ..., score: _Optional[float] = ..., person_box: _Optional[_Iterable[float]] = ..., object_box: _Optional[_Iterable[float]] = ..., absent: _Optional[bool] = ..., track_id: _Optional[int] = ...) -> None: ...

class InteractionResponse(_message.Message):
    __slots__ = ("width", "height", "interactions", "truncated", "warnings", "model", "threshold", "prompt_set_version", "skipped_queries", "thresholds")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    INTERACTIONS_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_VERSION_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_QUERIES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    interactions: _containers.RepeatedCompositeFieldContainer[Interaction]
    truncated: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    model: str
    threshold: float
    prompt_set_version: int
    skipped_queries: _containers.RepeatedCompositeFieldContainer[Query]
    thresholds: _containers.ScalarMap[str, float]
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., interactions: _Optional[_Iterable[_Union[Interaction, _Mapping]]] = ..., truncated: _Optional[bool] = ..., warnings: _Optional[_Iterable[str]] = ..., model: _Optional[str] = ..., threshold: _Optional[float] = ..., prompt_set_version: _Optional[int] = ..., skipped_queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., thresholds: _Optional[_Mapping[str, float]] = ...) -> None: ...

class InteractionFrame(_message.Message):
    __slots__ = ("frame_id", "request", "track", "time_s")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    TIME_S_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    request: InteractionRequest
    track: TrackOptions
    time_s: float
    def __init__(self, frame_id: _Optional[int] = ..., request: _Optional[_Union[InteractionRequest, _Mapping]] = ..., track: _Optional[_Union[TrackOptions, _Mapping]] = ..., time_s: _Optional[float] = ...) -> None: ...

class InteractionFrameResult(_message.Message):
    __slots__ = ("frame_id", "dropped_frames", "response", "error", "events", "totals", "people")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    dropped_frames: int
    response: InteractionResponse
    error: FrameError
    events: _containers.RepeatedCompositeFieldContainer[Event]
    totals: Totals
    people: _containers.RepeatedCompositeFieldContainer[Detection]
    def __init__(self, frame_id: _Optional[int] = ..., dropped_frames: _Optional[int] = ..., response: _Optional[_Union[InteractionResponse, _Mapping]] = ..., error: _Optional[_Union[FrameError, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., totals: _Optional[_Union[Totals, _Mapping]] = ..., people: _Optional[_Iterable[_Union[Detection, _Mapping]]] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ModelInfo(_message.Message):
    __slots__ = ("name", "fingerprint", "threshold", "version", "interaction_threshold")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    INTERACTION_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    name: str
    fingerprint: str
    threshold: float
    version: str
    interaction_threshold: float
    def __init__(self, name: _Optional[str] = ..., fingerprint: _Optional[str] = ..., threshold: _Optional[float] = ..., version: _Optional[str] = ..., interaction_threshold: _Optional[float] = ...) -> None: ...

class InteractionExample(_message.Message):
    __slots__ = ("verb", "object", "person_box", "object_box")
    VERB_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    PERSON_BOX_FIELD_NUMBER: _ClassVar[int]
    OBJECT_BOX_FIELD_NUMBER: _ClassVar[int]
    verb: str
    object: str
    person_box: _containers.RepeatedScalarFieldContainer[float]
    object_box: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, verb: _Optional[str] = ..., object: _Optional[str] = ..., person_box: _Optional[_Iterable[float]] = ..., object_box: _Optional[_Iterable[float]] = ...) -> None: ...

class ExampleImage(_message.Message):
    __slots__ = ("image", "examples", "clicks", "interactions", "complete")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    CLICKS_FIELD_NUMBER: _ClassVar[int]
    INTERACTIONS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    clicks: _containers.RepeatedCompositeFieldContainer[Click]
    interactions: _containers.RepeatedCompositeFieldContainer[InteractionExample]
    complete: bool
    def __init__(self, image: _Optional[bytes] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., clicks: _Optional[_Iterable[_Union[Click, _Mapping]]] = ..., interactions: _Optional[_Iterable[_Union[InteractionExample, _Mapping]]] = ..., complete: _Optional[bool] = ...) -> None: ...

class ExampleImagesRequest(_message.Message):
    __slots__ = ("name", "images", "create_only", "classes", "thresholds", "if_version")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    CREATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    images: _containers.RepeatedCompositeFieldContainer[ExampleImage]
    create_only: bool
    classes: _containers.RepeatedScalarFieldContainer[str]
    thresholds: _containers.ScalarMap[str, float]
    if_version: int
    def __init__(self, name: _Optional[str] = ..., images: _Optional[_Iterable[_Union[ExampleImage, _Mapping]]] = ..., create_only: _Optional[bool] = ..., classes: _Optional[_Iterable[str]] = ..., thresholds: _Optional[_Mapping[str, float]] = ..., if_version: _Optional[int] = ...) -> None: ...

class UpdatePromptSetRequest(_message.Message):
    __slots__ = ("name", "thresholds", "remove_thresholds", "remove_classes", "if_version")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_CLASSES_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    thresholds: _containers.ScalarMap[str, float]
    remove_thresholds: _containers.RepeatedScalarFieldContainer[str]
    remove_classes: _containers.RepeatedScalarFieldContainer[str]
    if_version: int
    def __init__(self, name: _Optional[str] = ..., thresholds: _Optional[_Mapping[str, float]] = ..., remove_thresholds: _Optional[_Iterable[str]] = ..., remove_classes: _Optional[_Iterable[str]] = ..., if_version: _Optional[int] = ...) -> None: ...

class SetReference(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class StoredExample(_message.Message):
    __slots__ = ("id", "label", "box", "negative", "image_sha256", "scope")
    ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SHA256_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    id: str
    label: str
    box: _containers.RepeatedScalarFieldContainer[float]
    negative: bool
    image_sha256: str
    scope: str
    def __init__(self, id: _Optional[str] = ..., label: _Optional[str] = ..., box: _Optional[_Iterable[float]] = ..., negative: _Optional[bool] = ..., image_sha256: _Optional[str] = ..., scope: _Optional[str] = ...) -> None: ...

class StoredInteraction(_message.Message):
    __slots__ = ("id", "verb", "object", "person_box", "object_box", "image_sha256")
    ID_FIELD_NUMBER: _ClassVar[int]
    VERB_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    PERSON_BOX_FIELD_NUMBER: _ClassVar[int]
    OBJECT_BOX_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SHA256_FIELD_NUMBER: _ClassVar[int]
    id: str
    verb: str
    object: str
    person_box: _containers.RepeatedScalarFieldContainer[float]
    object_box: _containers.RepeatedScalarFieldContainer[float]
    image_sha256: str
    def __init__(self, id: _Optional[str] = ..., verb: _Optional[str] = ..., object: _Optional[str] = ..., person_box: _Optional[_Iterable[float]] = ..., object_box: _Optional[_Iterable[float]] = ..., image_sha256: _Optional[str] = ...) -> None: ...

class CompleteImage(_message.Message):
    __slots__ = ("id", "image_sha256")
    ID_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SHA256_FIELD_NUMBER: _ClassVar[int]
    id: str
    image_sha256: str
    def __init__(self, id: _Optional[str] = ..., image_sha256: _Optional[str] = ...) -> None: ...

class PromptSet(_message.Message):
    __slots__ = ("name", "version", "examples", "interactions", "thresholds", "warnings", "complete_images", "classes")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    INTERACTIONS_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_IMAGES_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    examples: _containers.RepeatedCompositeFieldContainer[StoredExample]
    interactions: _containers.RepeatedCompositeFieldContainer[StoredInteraction]
    thresholds: _containers.ScalarMap[str, float]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    complete_images: _containers.RepeatedCompositeFieldContainer[CompleteImage]
    classes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., examples: _Optional[_Iterable[_Union[StoredExample, _Mapping]]] = ..., interactions: _Optional[_Iterable[_Union[StoredInteraction, _Mapping]]] = ..., thresholds: _Optional[_Mapping[str, float]] = ..., warnings: _Optional[_Iterable[str]] = ..., complete_images: _Optional[_Iterable[_Union[CompleteImage, _Mapping]]] = ..., classes: _Optional[_Iterable[str]] = ...) -> None: ...

class ListPromptSetsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PromptSetSummary(_message.Message):
    __slots__ = ("name", "version", "example_count", "interaction_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    INTERACTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    example_count: int
    interaction_count: int
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., example_count: _Optional[int] = ..., interaction_count: _Optional[int] = ...) -> None: ...

class PromptSetList(_message.Message):
    __slots__ = ("prompt_sets",)
    PROMPT_SETS_FIELD_NUMBER: _ClassVar[int]
    prompt_sets: _containers.RepeatedCompositeFieldContainer[PromptSetSummary]
    def __init__(self, prompt_sets: _Optional[_Iterable[_Union[PromptSetSummary, _Mapping]]] = ...) -> None: ...

class DeletePromptSetResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DeleteExampleRequest(_message.Message):
    __slots__ = ("name", "id")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    id: str
    def __init__(self, name: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class GetImageRequest(_message.Message):
    __slots__ = ("name", "sha256")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    name: str
    sha256: str
    def __init__(self, name: _Optional[str] = ..., sha256: _Optional[str] = ...) -> None: ...

class GetImageResponse(_message.Message):
    __slots__ = ("image",)
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    def __init__(self, image: _Optional[bytes] = ...) -> None: ...

class PutThresholdsRequest(_message.Message):
    __slots__ = ("name", "thresholds", "if_version")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    thresholds: _containers.ScalarMap[str, float]
    if_version: int
    def __init__(self, name: _Optional[str] = ..., thresholds: _Optional[_Mapping[str, float]] = ..., if_version: _Optional[int] = ...) -> None: ...

class SuggestedThresholds(_message.Message):
    __slots__ = ("thresholds", "warnings", "prompt_set_version")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_VERSION_FIELD_NUMBER: _ClassVar[int]
    thresholds: _containers.ScalarMap[str, float]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    prompt_set_version: int
    def __init__(self, thresholds: _Optional[_Mapping[str, float]] = ..., warnings: _Optional[_Iterable[str]] = ..., prompt_set_version: _Optional[int] = ...) -> None: ...

class ExportPromptSetResponse(_message.Message):
    __slots__ = ("file",)
    FILE_FIELD_NUMBER: _ClassVar[int]
    file: bytes
    def __init__(self, file: _Optional[bytes] = ...) -> None: ...

class ImportPromptSetRequest(_message.Message):
    __slots__ = ("name", "file", "create_only", "if_version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    CREATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    file: bytes
    create_only: bool
    if_version: int
    def __init__(self, name: _Optional[str] = ..., file: _Optional[bytes] = ..., create_only: _Optional[bool] = ..., if_version: _Optional[int] = ...) -> None: ...

class CreateDraftRequest(_message.Message):
    __slots__ = ("name", "create_only", "if_version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CREATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    create_only: bool
    if_version: int
    def __init__(self, name: _Optional[str] = ..., create_only: _Optional[bool] = ..., if_version: _Optional[int] = ...) -> None: ...

class Draft(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class AddToDraftRequest(_message.Message):
    __slots__ = ("name", "draft", "images", "classes", "thresholds")
    class ThresholdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    draft: str
    images: _containers.RepeatedCompositeFieldContainer[ExampleImage]
    classes: _containers.RepeatedScalarFieldContainer[str]
    thresholds: _containers.ScalarMap[str, float]
    def __init__(self, name: _Optional[str] = ..., draft: _Optional[str] = ..., images: _Optional[_Iterable[_Union[ExampleImage, _Mapping]]] = ..., classes: _Optional[_Iterable[str]] = ..., thresholds: _Optional[_Mapping[str, float]] = ...) -> None: ...

class CommitDraftRequest(_message.Message):
    __slots__ = ("name", "draft", "create_only", "if_version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    CREATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    draft: str
    create_only: bool
    if_version: int
    def __init__(self, name: _Optional[str] = ..., draft: _Optional[str] = ..., create_only: _Optional[bool] = ..., if_version: _Optional[int] = ...) -> None: ...

class DeleteDraftRequest(_message.Message):
    __slots__ = ("name", "draft")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    name: str
    draft: str
    def __init__(self, name: _Optional[str] = ..., draft: _Optional[str] = ...) -> None: ...

class DeleteDraftResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
