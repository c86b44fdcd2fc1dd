"""The requests that speed.py times. Each part yields rows with a timing for each caller, or for the first alone."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import grpc
from load_setup import Server, encoded, picture, saved, unseen

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc

PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "coins")
SIZES = {"vga": (640, 480), "12mp": (4000, 3000)}
SET_IMAGES = 3
NEW_IMAGE, RE_PROMPT = "Visual-I: a box on a new image", "Re-prompt: a new box on a cached image"

Job = Callable[[], object]


class Timing(NamedTuple):
    median_ms: float
    per_second: float | None
    """Only under load."""
    outside_share: float
    """Of the time, what was not spent with the model: transport, parsing, decoding and any queueing."""

    def __str__(self) -> str:
        return f"{self.median_ms:,.0f} ms" + (f", {self.per_second:.1f}/s" if self.per_second else "")


def elapsed_ms(job: Job) -> float:
    start = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - start)


class Caller:
    """One transport, one size of photo, and one number of requests at once."""

    name: str

    def __init__(self, server: Server, channel: grpc.Channel, size: str, repeats: int, callers: int) -> None:
        self.server, self.stub = server, lookalike_pb2_grpc.LookalikeStub(channel)
        self.size, self.callers, self.repeats = SIZES[size], callers, max(repeats, 2 * callers)
        self.title = "{}, {} x {}".format(self.name, *self.size) + (f", {callers} callers" if callers > 1 else "")
        self.files = [saved(picture(name).convert("RGB").resize(self.size), "JPEG", quality=90) for name in PHOTOS]

    def detect(self, file: bytes, **fields: Any) -> object:
        raise NotImplementedError

    def interactions(self, file: bytes) -> object:
        raise NotImplementedError

    def put(self, name: str, images: Sequence[tuple[bytes, list[dict]]]) -> object:
        raise NotImplementedError

    def examples(self, shift: int = 0) -> list[dict]:
        width, height = self.size
        return [{"label": "thing", "box": [0.3 * width + shift, 0.1 * height, 0.55 * width + shift, 0.4 * height]}]

    def new_files(self, count: int) -> list[bytes]:
        return [unseen(file) for file in itertools.islice(itertools.cycle(self.files), count)]

    def on_new_images(self, call: Callable[[bytes], object]) -> Timing:
        warm_up, *jobs = (partial(call, file) for file in self.new_files(1 + self.repeats))
        warm_up()
        return self.timed(jobs, new_images=self.repeats)

    def timed(self, jobs: Sequence[Job], new_images: int) -> Timing:
        misses = partial(self.server.metric, "lookalike_cache_lookups_total", cache="features", result="miss")
        model_s = partial(self.server.metric, "lookalike_inference_seconds_sum")
        misses_before, model_before_s, start = misses(), model_s(), time.perf_counter()
        with ThreadPoolExecutor(self.callers) as threads:
            times_ms = list(threads.map(elapsed_ms, jobs))
        per_second = len(jobs) / (time.perf_counter() - start)
        if (missed := misses() - misses_before) < new_images or (missed and not new_images):
            raise RuntimeError(f"{new_images} new images were sent, but the feature cache missed {missed:.0f} times")
        outside_share = 1 - 1000 * (model_s() - model_before_s) / sum(times_ms)
        return Timing(statistics.median(times_ms), per_second if self.callers > 1 else None, outside_share)


class Rest(Caller):
    name = "REST"

    def detect(self, file: bytes, **fields: Any) -> object:
        return self.server.detect(file, **fields)

    def interactions(self, file: bytes) -> object:
        return self.server.http.post("/v1/interactions", json={"image": encoded(file)}).raise_for_status().json()

    def put(self, name: str, images: Sequence[tuple[bytes, list[dict]]]) -> object:
        body = {"images": [{"image": encoded(file), "examples": examples} for file, examples in images]}
        return self.server.http.put(f"/v1/prompt-sets/{name}", json=body, timeout=None).raise_for_status().json()


class Grpc(Caller):
    name = "gRPC"

    def detect(self, file: bytes, **fields: Any) -> object:
        return self.stub.Detect(lookalike_pb2.DetectRequest(image=file, **fields))

    def interactions(self, file: bytes) -> object:
        return self.stub.DetectInteractions(lookalike_pb2.InteractionRequest(image=file))

    def put(self, name: str, images: Sequence[tuple[bytes, list[dict]]]) -> object:
        fields = [{"image": file, "examples": examples} for file, examples in images]
        return self.stub.PutPromptSet(lookalike_pb2.ExampleImagesRequest(name=name, images=fields))


Rows = Iterator[tuple[str, list[Timing]]]


def visual_i(callers: Sequence[Caller]) -> Rows:
    def again(caller: Caller) -> Timing:
        (file,) = caller.new_files(1)
        jobs = [partial(caller.detect, file, examples=caller.examples(n)) for n in range(1 + caller.repeats)]
        jobs[0]()
        return caller.timed(jobs[1:], new_images=0)

    yield NEW_IMAGE, [each.on_new_images(partial(each.detect, examples=each.examples())) for each in callers]
    yield RE_PROMPT, [again(each) for each in callers]


def visual_g(callers: Sequence[Caller]) -> Rows:
    """Each class is a patch of one of the timed photos, so a fifth of the classes are in each photo."""
    width, height = callers[0].size
    for classes in (1, 80, 1203):
        examples = []
        for index in range(classes):
            x, y = (0.3 + index * 0.618) % 0.75 * width, (0.1 + index * 0.2755) % 0.7 * height
            examples.append({"label": f"class {index}", "box": [x, y, x + 0.25 * width, y + 0.3 * height]})
        images = [(file, examples[index :: len(PHOTOS)]) for index, file in enumerate(callers[0].files[:classes])]
        once = Timing(elapsed_ms(partial(callers[0].put, "classes", images)), None, 0)
        if classes > 1:
            yield f"Registering {classes:,} classes, once", [once]
        timings = [each.on_new_images(partial(each.detect, prompt_set="classes")) for each in callers]
        yield f"Visual-G: a set of {classes:,} on a new image", timings


def register(callers: Sequence[Caller]) -> Rows:
    def timing(caller: Caller) -> Timing:
        count = max(caller.repeats // SET_IMAGES, caller.callers)
        sets = [[(file, caller.examples()) for file in caller.new_files(SET_IMAGES)] for _ in range(count)]
        return caller.timed([partial(caller.put, "things", images) for images in sets], count * SET_IMAGES)

    yield f"Registering a set of {SET_IMAGES} new images", [timing(each) for each in callers]


def interactions(callers: Sequence[Caller]) -> Rows:
    def timing(caller: Caller) -> Timing:
        """Always on the one photo with a person, since the others are answered sooner."""
        return caller.on_new_images(lambda _: caller.interactions(unseen(caller.files[0])))

    yield "Interactions: the whole vocabulary on a new image", [timing(each) for each in callers]


REQUEST_PARTS = {"visual-i": visual_i, "visual-g": visual_g, "register": register, "interactions": interactions}
