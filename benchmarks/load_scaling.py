"""How times grow with the classes in a prompt set and with the sets in a store, for SQLite and for Redis."""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import httpx
from load_setup import EXAMPLES, RedisServer, Server, encoded, options, picture, scratch, serving

from lookalike.service.prompt_sets.store.records import Change, NewImage, Store
from lookalike.service.prompt_sets.store.redis import RedisStore
from lookalike.service.prompt_sets.store.sqlite import SqliteStore

CLASSES, SETS = (1, 12, 120, 1203), (100, 1000, 10_000)


def median_ms(call: Callable[[], httpx.Response], repeats: int) -> str:
    return f"{1000 * statistics.median(call().raise_for_status().elapsed.total_seconds() for _ in range(repeats)):.1f}"


def by_classes(server: Server) -> None:
    """The worst case: every class is a box on the very image that is searched, so few can be ruled out early."""
    image, draw = encoded(picture("astronaut")), random.Random(0)
    corners = [(draw.randint(0, 400), draw.randint(0, 400)) for _ in range(max(CLASSES))]
    examples = [{"label": f"class {i}", "box": [x, y, x + 100, y + 100]} for i, (x, y) in enumerate(corners)]
    detect = partial(server.http.post, "/v1/detect", json={"image": image, "prompt_set": "classes"})
    server.detect(picture("astronaut"), examples=EXAMPLES)  # from here on its features are cached
    for count in CLASSES:
        body = {"images": [{"image": image, "examples": examples[:count]}]}
        put = partial(server.http.put, "/v1/prompt-sets/classes", json=body)
        print(
            f"{count} classes, ms: put {median_ms(put, 1)}, first {median_ms(detect, 1)}, next {median_ms(detect, 3)}"
        )


def by_sets(server: Server, store: Store) -> None:
    """The store is filled directly with copies of one set. What is timed goes through the server."""
    small = picture("coins").crop((120, 16, 184, 80))
    body, http = {"images": [{"image": encoded(small), "examples": EXAMPLES}]}, server.http
    http.put("/v1/prompt-sets/probe", json=body).raise_for_status()
    (example,) = store.read("probe").examples
    data = store.image("probe", example.image_sha256)
    calls = {
        "put": partial(http.put, "/v1/prompt-sets/probe", json=body),
        "get": partial(http.get, "/v1/prompt-sets/probe"),
        "detect": partial(http.post, "/v1/detect", json={"image": encoded(small), "prompt_set": "probe"}),
        "list": partial(http.get, "/v1/prompt-sets"),
    }
    for count in SETS:
        start, stored = time.monotonic(), len(store.summaries())
        for index in range(stored, count):
            marks = [example.model_copy(update={"id": str(index)})]
            copy = NewImage(data, example.image_sha256, marks, [], {"another model": {str(index): bytes(4096)}})
            store.write(f"set {index}", Change([copy], replace=True))
        fill_ms = 1000 * (time.monotonic() - start) / (count - stored)
        times = ", ".join(f"{name} {median_ms(call, 7)}" for name, call in calls.items())
        print(f"{type(store).__name__}, {count} sets, ms: {times}, each write while filling {fill_ms:.1f}")


def main() -> None:
    given = options(__doc__)
    with scratch() as folder, serving(given, folder) as server:
        by_classes(server)
        by_sets(server, SqliteStore(folder / "data" / "prompt-sets.sqlite3"))
    with scratch() as folder, RedisServer(folder) as redis, serving(given, folder, "--redis-url", redis.url) as server:
        by_sets(server, RedisStore(redis.url))


if __name__ == "__main__":
    main()
