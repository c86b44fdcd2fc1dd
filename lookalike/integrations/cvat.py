"""A prompt set as an auto-annotation function, for `cvat-cli --function-module lookalike.integrations.cvat`."""

import os

import cvat_sdk.auto_annotation as cvataa
from PIL import Image

from lookalike import Client
from lookalike.client.notices import warn
from lookalike.quoting import quoted


class DetectionFunction:
    def __init__(self, prompt_set: str, server: str | None = None) -> None:
        """With no `server` and no LOOKALIKE_SERVER, the model runs in this process."""
        self._client, self._prompt_set = Client(server or os.environ.get("LOOKALIKE_SERVER") or None), prompt_set
        classes = sorted(self._client.get_prompt_set(prompt_set).labels)
        self._ids = {label: id for id, label in enumerate(classes)}
        labels = [cvataa.label_spec(label, id, type="rectangle") for label, id in self._ids.items()]
        self.spec = cvataa.DetectionFunctionSpec(labels=labels)

    def detect(self, context: cvataa.DetectionFunctionContext, image: Image.Image) -> list[cvataa.DetectionAnnotation]:
        result = self._client.detect(image, prompt_set=self._prompt_set, threshold=context.conf_threshold)
        warn(f"{context.frame_name}: {warning}" for warning in result.warnings)
        if new := result.counts.keys() - self._ids.keys():
            raise ValueError(f"{quoted(self._prompt_set)} has gained the class {quoted(min(new))}; start again")
        return [cvataa.rectangle(self._ids[each.label], each.box) for each in result.detections]


create = DetectionFunction
"""What `cvat-cli` calls, with its `-p` parameters."""
