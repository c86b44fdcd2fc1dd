"""The requests that speed.py times. Each part yields rows with one timing for each caller."""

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
NEW_IMAGE, RE_PROMPT = "Visual-I: a box on a new image", "Re-prompt: a new box on a cached image"

Job = Callable[[], object]


class Timing(NamedTuple):
    median_ms: float
    per_second: float | None = None

    def __str__(self) -> str:
        return f"{self.median_ms:,.0f} ms" + (f", {self.per_second:.1f}/s" if self.per_second else "")


def elapsed_ms(job: Job) -> float:
    start = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - start)


class Caller:
    """One transport and one size of photo."""

    name: str

    def __init__(self, server: Server, channel: grpc.Channel, size: str, repeats: int, callers: int) -> None:
        self.server, self.stub = server, lookalike_pb2_grpc.LookalikeStub(channel)
        self.size, self.repeats, self.callers = SIZES[size], repeats, callers
        self.title = "{}, {} x {}".format(self.name, *self.size)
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

    def on_new_images(self, call: Callable[[bytes], object], callers: int = 1) -> Timing:
        count = self.repeats if callers == 1 else max(self.repeats, 3 * callers)
        warm_up, *jobs = (partial(call, file) for file in self.new_files(1 + count))
        warm_up()
        return self.timed(jobs, new_images=count, callers=callers)

    def timed(self, jobs: Sequence[Job], new_images: int, callers: int = 1) -> Timing:
        misses = partial(self.server.metric, "lookalike_cache_lookups_total", cache="features", result="miss")
        before, start = misses(), time.perf_counter()
        with ThreadPoolExecutor(callers) as threads:
            times_ms = list(threads.map(elapsed_ms, jobs))
        per_second = len(jobs) / (time.perf_counter() - start)
        if (missed := misses() - before) < new_images or (missed and not new_images):
            raise RuntimeError(f"{new_images} new images were sent, but the feature cache missed {missed:.0f} times")
        return Timing(statistics.median(times_ms), per_second if callers > 1 else None)


class Rest(Caller):
    name = "REST"

    def detect(self, file: bytes, **fields: Any) -> object:
        return self.server.detect(file, **fields)

    def interactions(self, file: bytes) -> object:
        return self.server.http.post("/v1/interactions", json={"image": encoded(file)}).raise_for_status().json()

    def put(self, name: str, images: Sequence[tuple[bytes, list[dict]]]) -> object:
        body = {"images": [{"image": encoded(file), "examples": examples} for file, examples in images]}
        return self.server.http.put(f"/v1/prompt-sets/{name}", json=body).raise_for_status().json()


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
        jobs = [partial(caller.detect, caller.files[0], examples=caller.examples(n)) for n in range(1 + caller.repeats)]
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
        callers[0].put("classes", images)
        timings = [each.on_new_images(partial(each.detect, prompt_set="classes")) for each in callers]
        yield f"Visual-G: a set of {classes:,} on a new image", timings


def register(callers: Sequence[Caller]) -> Rows:
    def timing(caller: Caller) -> Timing:
        sets = [[(file, caller.examples()) for file in caller.new_files(5)] for _ in range(3)]
        return caller.timed([partial(caller.put, "things", images) for images in sets], new_images=15)

    yield "Registering a set of 5 new images (median of 3)", [timing(each) for each in callers]


def interactions(callers: Sequence[Caller]) -> Rows:
    def timing(caller: Caller) -> Timing:
        """Always on the one photo with a person, since the others are answered sooner."""
        return caller.on_new_images(lambda _: caller.interactions(unseen(caller.files[0])))

    yield "Interactions: the whole vocabulary on a new image", [timing(each) for each in callers]


def load(callers: Sequence[Caller]) -> Rows:
    timings = [each.on_new_images(partial(each.detect, examples=each.examples()), each.callers) for each in callers]
    yield f"Visual-I on new images, from {callers[0].callers} callers at once", timings


REQUEST_PARTS = {
    "visual-i": visual_i,
    "visual-g": visual_g,
    "register": register,
    "interactions": interactions,
    "load": load,
}
