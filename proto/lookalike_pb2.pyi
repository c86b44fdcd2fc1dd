from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Example(_message.Message):
    __slots__ = ("label", "box", "negative")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    label: str
    box: _containers.RepeatedScalarFieldContainer[float]
    negative: bool
    def __init__(self, label: _Optional[str] = ..., box: _Optional[_Iterable[float]] = ..., negative: _Optional[bool] = ...) -> None: ...

class DetectRequest(_message.Message):
    __slots__ = ("image", "examples", "prompt_set", "threshold", "max_detections")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    MAX_DETECTIONS_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    prompt_set: str
    threshold: float
    max_detections: int
    def __init__(self, image: _Optional[bytes] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., prompt_set: _Optional[str] = ..., threshold: _Optional[float] = ..., max_detections: _Optional[int] = ...) -> None: ...

class Detection(_message.Message):
    __slots__ = ("label", "score", "box")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    label: str
    score: float
    box: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, label: _Optional[str] = ..., score: _Optional[float] = ..., box: _Optional[_Iterable[float]] = ...) -> None: ...

class DetectResponse(_message.Message):
    __slots__ = ("width", "height", "detections", "counts", "truncated", "warnings", "model", "prompt_set_version", "threshold")
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    DETECTIONS_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PROMPT_SET_VERSION_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    detections: _containers.RepeatedCompositeFieldContainer[Detection]
    counts: _containers.ScalarMap[str, int]
    truncated: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    model: str
    prompt_set_version: int
    threshold: float
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., detections: _Optional[_Iterable[_Union[Detection, _Mapping]]] = ..., counts: _Optional[_Mapping[str, int]] = ..., truncated: _Optional[bool] = ..., warnings: _Optional[_Iterable[str]] = ..., model: _Optional[str] = ..., prompt_set_version: _Optional[int] = ..., threshold: _Optional[float] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("frame_id", "request")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    request: DetectRequest
    def __init__(self, frame_id: _Optional[int] = ..., request: _Optional[_Union[DetectRequest, _Mapping]] = ...) -> None: ...

class FrameResult(_message.Message):
    __slots__ = ("frame_id", "dropped_frames", "response", "error")
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    dropped_frames: int
    response: DetectResponse
    error: FrameError
    def __init__(self, frame_id: _Optional[int] = ..., dropped_frames: _Optional[int] = ..., response: _Optional[_Union[DetectResponse, _Mapping]] = ..., error: _Optional[_Union[FrameError, _Mapping]] = ...) -> None: ...

class FrameError(_message.Message):
    __slots__ = ("code", "detail")
    CODE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    code: str
    detail: str
    def __init__(self, code: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class ExampleImage(_message.Message):
    __slots__ = ("image", "examples")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    def __init__(self, image: _Optional[bytes] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ...) -> None: ...

class ExampleImagesRequest(_message.Message):
    __slots__ = ("name", "images")
    NAME_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    name: str
    images: _containers.RepeatedCompositeFieldContainer[ExampleImage]
    def __init__(self, name: _Optional[str] = ..., images: _Optional[_Iterable[_Union[ExampleImage, _Mapping]]] = ...) -> None: ...

class SetReference(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class StoredExample(_message.Message):
    __slots__ = ("id", "label", "box", "negative", "image_sha256")
    ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SHA256_FIELD_NUMBER: _ClassVar[int]
    id: str
    label: str
    box: _containers.RepeatedScalarFieldContainer[float]
    negative: bool
    image_sha256: str
    def __init__(self, id: _Optional[str] = ..., label: _Optional[str] = ..., box: _Optional[_Iterable[float]] = ..., negative: _Optional[bool] = ..., image_sha256: _Optional[str] = ...) -> None: ...

class PromptSet(_message.Message):
    __slots__ = ("name", "version", "examples")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    examples: _containers.RepeatedCompositeFieldContainer[StoredExample]
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., examples: _Optional[_Iterable[_Union[StoredExample, _Mapping]]] = ...) -> None: ...

class ListPromptSetsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PromptSetSummary(_message.Message):
    __slots__ = ("name", "version", "example_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    example_count: int
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., example_count: _Optional[int] = ...) -> None: ...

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

class ExportPromptSetResponse(_message.Message):
    __slots__ = ("file",)
    FILE_FIELD_NUMBER: _ClassVar[int]
    file: bytes
    def __init__(self, file: _Optional[bytes] = ...) -> None: ...

class ImportPromptSetRequest(_message.Message):
    __slots__ = ("name", "file")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    name: str
    file: bytes
    def __init__(self, name: _Optional[str] = ..., file: _Optional[bytes] = ...) -> None: ...
