"""A prompt set as a Label Studio project's model."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lookalike.models.images.decoding import read_picture
from lookalike.models.overlap import best_iou
from lookalike.service.api.label_studio.interface import Interface
from lookalike.service.api.label_studio.regions import NO_LABEL, Region, objects_in, prediction
from lookalike.service.api.label_studio.studio import Studio
from lookalike.service.core import Service
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.schema.errors import NotFound
from lookalike.service.schema.messages import DetectRequest, Example, ExampleImages
from lookalike.service.schema.reviews import KEPT_IOU, lesson


class Held(NamedTuple):
    """What a set has. One that does not exist yet has version 0."""

    name: str
    version: int
    classes: set[str]

    @property
    def model_version(self) -> str:
        """Label Studio asks again for the predictions of any other."""
        return f"{self.name} v{self.version}"


class Backend:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.studio = Studio(service.settings, service.buffers)
        self._learning = asyncio.Lock()
        """So that annotations are learnt in the order in which they came."""

    async def held(self, name: str) -> Held:
        try:
            stored = await self._service.prompt_sets.get_prompt_set(name)
        except NotFound:
            return Held(name, 0, set())
        return Held(name, stored.version, stored.labels)

    async def predict(self, held: Held, interface: Interface, data: dict[str, Any]) -> dict[str, Any]:
        if not held.classes:
            return {"model_version": held.model_version, "result": []}
        with ExitStack() as buffers:
            image = await self.studio.image(data.get(interface.image_key), buffers)
            result = await self._service.detect(DetectRequest(image=image, prompt_set=held.name))
        result.detections = [each for each in result.detections if each.label in interface.labels]
        return prediction(result, interface.control, held.model_version)

    async def suggest(
        self, held: Held, interface: Interface, data: dict[str, Any], drawn: Sequence[Region], draft: Sequence[Region]
    ) -> dict[str, Any]:
        """The `drawn` boxes and their look-alikes, less those that the annotator's `draft` has already."""
        with ExitStack() as buffers:
            image = await self.studio.image(data.get(interface.image_key), buffers)
            size = await self._size(image)
            if not (examples := _examples(drawn, interface, size)[0]):
                return {"model_version": held.model_version, "result": []}
            fields = {"image": image, "examples": examples, "prompt_set": held.name if held.version else None}
            result = await self._service.detect(DetectRequest.parse(fields))
        ids, labels = {each.id for each in drawn}, {each.label for each in examples}
        there = _examples([each for each in draft if each.id not in ids], interface, size)[0]
        found_N4, there_M4 = (np.array([x.box for x in side]).reshape(-1, 4) for side in (result.detections, there))
        is_new_N = best_iou(found_N4, there_M4) < KEPT_IOU
        result.detections = [x for x, new in zip(result.detections, is_new_N, strict=True) if new and x.label in labels]
        return prediction(result, interface.control, held.model_version)

    async def learn(self, name: str, interface: Interface, data: dict[str, Any], regions: Sequence[Region]) -> None:
        """The first annotation makes the set, if there is none."""
        async with self._learning:
            with ExitStack() as buffers:
                image, held = await self.studio.image(data.get(interface.image_key), buffers), await self.held(name)
                objects, unboxed = _examples(regions, interface, await self._size(image))
                request = DetectRequest(image=image, prompt_set=name)
                found = (await self._service.detect(request)).detections if held.classes else []
                checked = interface.labels - unboxed
                examples, complete = lesson(objects, found, checked).examples, held.classes <= checked and not unboxed
                if not (examples or complete):
                    return
                body = ExampleImages.parse({"images": [{"image": image, "examples": examples, "complete": complete}]})
                if held.version:
                    await self._service.prompt_sets.add_examples(name, body, if_version=None)
                else:
                    await self._service.prompt_sets.put_prompt_set(name, body, create_only=True, if_version=None)

    async def _size(self, image: bytes) -> tuple[int, int]:
        max_pixels = self._service.settings.max_image_pixels
        read = partial(read_picture, image, max_pixels=max_pixels, enough_pixels=1)
        picture = await self._service.run(partial(decode_aside, image, max_pixels, read))
        return picture.width, picture.height


def _examples(regions: Sequence[Region], interface: Interface, size: tuple[int, int]) -> tuple[list[Example], set[str]]:
    """And the labels that may have an object with no box. Only those of the interface's rectangles count."""
    objects, unboxed = objects_in([each for each in regions if each.to_name == interface.control.to_name], *size)
    boxes_M4 = np.array([box for _, box in objects]).reshape(-1, 4).clip(0, [*size, *size]).round(2)
    examples = [
        Example.parse({"label": label, "box": box_4.tolist()})
        for (label, _), box_4 in zip(objects, boxes_M4, strict=True)
        if label in interface.labels and min(box_4[2:] - box_4[:2]) >= 1
    ]
    return examples, set(interface.labels if NO_LABEL in unboxed else interface.labels.intersection(unboxed))
