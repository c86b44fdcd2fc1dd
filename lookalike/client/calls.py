"""Every call of the API, once."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from lookalike.client import batches
from lookalike.client.address import Address, FilePath
from lookalike.client.failures import Retrying
from lookalike.client.inputs import (
    ClickFields,
    ExampleFields,
    ExampleImageFields,
    ImageLike,
    Numbers,
    QueryFields,
    plain,
)
from lookalike.client.results import DetectResult, FrameFields, FrameResult, InteractionFrameResult, InteractionResult
from lookalike.client.set_writer import SetWriter
from lookalike.client.streams import FrameLike, FrameStream, Track
from lookalike.client.transport import Transport
from lookalike.service.schema import operations
from lookalike.service.schema.messages import (
    Click,
    DetectRequest,
    Example,
    ExampleImage,
    InteractionRequest,
    Message,
    ModelInfo,
    PromptSet,
    PromptSetList,
    PromptSetSummary,
    Query,
    SegmentRequest,
    SegmentResponse,
    SetUpdate,
    SuggestedThresholds,
    Target,
    Thresholds,
)
from lookalike.service.schema.operations import Fields, Operation
from lookalike.service.schema.set_file import read_set_file

Images = Iterable[ExampleImage | ExampleImageFields]


class Connection:
    """What `AsyncClient` and `Client` are made from."""

    def __init__(
        self,
        server: str | None = None,
        *,
        api_key: str | None = None,
        timeout_s: float = 600,
        retry_s: float = 60,
        tls_ca: FilePath | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`server` is an http://, https://, grpc:// or grpcs:// URL. With none, the model runs in this process.

        `api_key` is LOOKALIKE_API_KEY by default. `timeout_s` is for each attempt, and `retry_s` is how long to go on
        trying after the first has failed. `settings` are those of `lookalike serve`, for a model in this process.
        """
        self._transport: Transport
        self._is_remote = server is not None
        self._open_stream: Callable[[], Transport] | None = None
        if server is None:
            from lookalike.client.local import LocalTransport
            from lookalike.service.settings import Settings

            # No port is opened, so a LOOKALIKE_HOST that is meant for `serve` must not ask for a key.
            self._transport = LocalTransport(Settings(**{"host": "localhost", **(settings or {})}))
            return
        if settings:
            raise ValueError(f"{', '.join(settings)}: for a model in this process only; {server} has its own settings")
        api_key = api_key or os.environ.get("LOOKALIKE_API_KEY") or None
        address = Address(server, api_key, timeout_s, tls_ca, tls_cert, tls_key)
        if address.is_grpc:
            from lookalike.client.grpc import GrpcTransport

            self._transport = Retrying(channel := GrpcTransport(address), retry_s)
            self._open_stream = lambda: Retrying(channel.stream(), retry_s)
        else:
            from lookalike.client.rest import RestTransport

            self._transport = Retrying(RestTransport(address), retry_s)

    async def _checked(self, kind: type[Message], **fields: object) -> Fields:
        """By the service's own rules, so that a mistake reads the same on every transport."""
        # Off the event loop, since files are read and pixels encoded.
        request = await asyncio.to_thread(lambda: kind.parse(plain(fields, compress=self._is_remote)))
        return request.model_dump(exclude_none=True)

    async def _send(self, operation: Operation, **fields: Any) -> Fields:
        target = operation.target(fields).model_dump(exclude_unset=True)
        body = {name: value for name, value in fields.items() if name not in Target.model_fields}
        return await self._transport.send(operation, target | body)

    async def _call[Reply: Message](self, operation: Operation, reply: type[Reply], **fields: Any) -> Reply:
        # A later server may add fields.
        return reply.model_validate(await self._send(operation, **fields), extra="ignore")

    def _stream[Reply: FrameFields](
        self, operation: Operation, reply: type[Reply], request: Fields, track: Track, fps: float | None, live: bool
    ) -> FrameStream[Reply]:
        if self._open_stream is None:
            raise ValueError(
                'frame streams need a server\'s gRPC port, as in Client("grpc://localhost:50051"). '
                "This client can call detect() or interactions() on each frame, without tracks"
            )
        assert operation.body
        check = partial(self._checked, operation.body, **request)
        return FrameStream(self._open_stream(), operation, reply, check, track=track, fps=fps, live=live)

    def _writer(self, name: str, images: Images, classes: Sequence[str], thresholds: Mapping[str, float]) -> SetWriter:
        of_set = plain({"classes": classes, "thresholds": thresholds}, compress=False)
        return SetWriter(self._send, name, batches.in_batches(images, compress=self._is_remote), of_set)


class AsyncClient(Connection):
    """Lookalike's calls, to await. Boxes are [x1, y1, x2, y2] in pixels of the upright image."""

    async def detect(
        self: Connection,
        image: ImageLike,
        *,
        examples: Sequence[Example | ExampleFields] | None = None,
        clicks: Sequence[Click | ClickFields] | None = None,
        classes: Sequence[str] | None = None,
        prompt_set: str | None = None,
        region: Numbers | None = None,
        threshold: float | None = None,
        max_detections: int | None = None,
        masks: bool = False,
    ) -> DetectResult:
        """Find all that looks like the `examples` and `clicks` on this image, the `classes`, or a `prompt_set`."""
        request = await self._checked(
            DetectRequest,
            image=image,
            examples=examples,
            clicks=clicks,
            classes=classes,
            prompt_set=prompt_set,
            region=region,
            threshold=threshold,
            max_detections=max_detections,
            masks=masks or None,
        )
        return await self._call(operations.DETECT, DetectResult, **request)

    async def segment(self: Connection, image: ImageLike, boxes: Sequence[Numbers] | Numbers) -> SegmentResponse:
        """Outline the object in each of the `boxes`."""
        request = await self._checked(SegmentRequest, image=image, boxes=boxes)
        return await self._call(operations.SEGMENT, SegmentResponse, **request)

    async def interactions(
        self: Connection,
        image: ImageLike,
        *,
        queries: Sequence[Query | QueryFields] | None = None,
        actions: Sequence[str] | None = None,
        person_boxes: Sequence[Numbers] | Numbers | None = None,
        object_boxes: Sequence[Numbers] | Numbers | None = None,
        examples: Sequence[Example | ExampleFields] | None = None,
        prompt_set: str | None = None,
        threshold: float | None = None,
        max_detections: int | None = None,
    ) -> InteractionResult:
        """Find people who do things with objects, or do `actions`, or do not."""
        request = await self._checked(
            InteractionRequest,
            image=image,
            queries=queries,
            actions=actions,
            person_boxes=person_boxes,
            object_boxes=object_boxes,
            examples=examples,
            prompt_set=prompt_set,
            threshold=threshold,
            max_detections=max_detections,
        )
        return await self._call(operations.DETECT_INTERACTIONS, InteractionResult, **request)

    def stream(
        self,
        frames: Iterable[FrameLike] | AsyncIterable[FrameLike],
        *,
        track: Track = False,
        fps: float | None = None,
        live: bool = False,
        **request: Any,
    ) -> AsyncGenerator[FrameResult]:
        """`detect` on each frame, over gRPC. With `live`, only the newest is taken. `fps` times a recording."""
        stream = self._stream(operations.DETECT, FrameResult, request, track, fps, live)
        return stream.replies(frames)

    def stream_interactions(
        self,
        frames: Iterable[FrameLike] | AsyncIterable[FrameLike],
        *,
        track: Track = False,
        fps: float | None = None,
        live: bool = False,
        **request: Any,
    ) -> AsyncGenerator[InteractionFrameResult]:
        """Like `stream`, with the arguments of `interactions`."""
        stream = self._stream(operations.DETECT_INTERACTIONS, InteractionFrameResult, request, track, fps, live)
        return stream.replies(frames)

    async def get_model(self: Connection) -> ModelInfo:
        return await self._call(operations.GET_MODEL, ModelInfo)

    async def list_prompt_sets(self: Connection) -> list[PromptSetSummary]:
        return (await self._call(operations.LIST_PROMPT_SETS, PromptSetList)).prompt_sets

    async def get_prompt_set(self: Connection, name: str) -> PromptSet:
        return await self._call(operations.GET_PROMPT_SET, PromptSet, name=name)

    async def put_prompt_set(
        self: Connection,
        name: str,
        images: Images = (),
        *,
        classes: Sequence[str] = (),
        thresholds: Mapping[str, float] = {},
        create_only: bool = False,
        if_version: int | None = None,
    ) -> PromptSet:
        """Create the set or replace all that it holds, in one step however many requests the images take.

        With `create_only`, raise `AlreadyExists` rather than replace it. With `if_version`, here and in other calls,
        raise `VersionMismatch` unless the set is at that version.
        """
        return await self._writer(name, images, classes, thresholds).put(create_only, if_version)

    async def add_examples(
        self: Connection,
        name: str,
        images: Images = (),
        *,
        classes: Sequence[str] = (),
        thresholds: Mapping[str, float] = {},
        if_version: int | None = None,
    ) -> PromptSet:
        """Add what the set does not hold yet."""
        return await self._writer(name, images, classes, thresholds).add(if_version)

    async def update_prompt_set(
        self: Connection,
        name: str,
        *,
        thresholds: Mapping[str, float] = {},
        remove_thresholds: Sequence[str] = (),
        remove_classes: Sequence[str] = (),
        if_version: int | None = None,
    ) -> PromptSet:
        """Change some thresholds or class names, and leave the rest."""
        body = await self._checked(
            SetUpdate, thresholds=thresholds, remove_thresholds=remove_thresholds, remove_classes=remove_classes
        )
        return await self._call(operations.UPDATE_PROMPT_SET, PromptSet, name=name, if_version=if_version, **body)

    async def delete_example(self: Connection, name: str, example_id: str) -> PromptSet:
        """Takes the id of an example, an interaction or a complete image."""
        return await self._call(operations.DELETE_EXAMPLE, PromptSet, name=name, id=example_id)

    async def delete_prompt_set(self: Connection, name: str) -> None:
        await self._send(operations.DELETE_PROMPT_SET, name=name)

    async def get_image(self: Connection, name: str, sha256: str) -> bytes:
        """The file that an example was drawn on, by the example's `image_sha256`."""
        return (await self._send(operations.GET_IMAGE, name=name, sha256=sha256))["image"]

    async def put_thresholds(
        self: Connection, name: str, thresholds: Mapping[str, float], *, if_version: int | None = None
    ) -> PromptSet:
        """Replace all the set's thresholds, which are by label."""
        body = Thresholds.parse({"thresholds": thresholds}).model_dump()
        return await self._call(operations.PUT_THRESHOLDS, PromptSet, name=name, if_version=if_version, **body)

    async def suggest_thresholds(self: Connection, name: str) -> SuggestedThresholds:
        """Work thresholds out from the set's own examples. Nothing is stored."""
        return await self._call(operations.SUGGEST_THRESHOLDS, SuggestedThresholds, name=name)

    async def export_prompt_set(self: Connection, name: str) -> bytes:
        """The set as one file, with its source images."""
        return (await self._send(operations.EXPORT_PROMPT_SET, name=name))["file"]

    async def import_prompt_set(
        self: Connection, name: str, file: bytes | FilePath, *, create_only: bool = False, if_version: int | None = None
    ) -> PromptSet:
        """Like `put_prompt_set`, from an exported file's path or content."""
        data = file if isinstance(file, bytes) else await asyncio.to_thread(Path(file).expanduser().read_bytes)
        if len(data) <= batches.BATCH_BYTES:
            fields = {"name": name, "file": data, "create_only": create_only, "if_version": if_version}
            return await self._call(operations.IMPORT_PROMPT_SET, PromptSet, **fields)
        held = await asyncio.to_thread(read_set_file, data)
        return await self._writer(name, held.images, held.classes, held.thresholds).put(create_only, if_version)

    async def close(self: Connection) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
