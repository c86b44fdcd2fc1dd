"""SIGKILL of the service or of Redis in the middle of writes. No acknowledged write may be lost, and none half there.

Each writer owns a set, and replaces it, adds to it and deletes from it. After a kill the set must be exactly what was
last acknowledged, or that plus the whole of the one write that got no answer.
"""

import argparse
import os
import random
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
from load_setup import EXAMPLES, RedisServer, encoded, options, picture, saved, scratch, serving

WRITERS, MAX_WRITES_PER_ROUND = 4, 2000
# Padded, so that storing takes longer and more kills land inside it.
IMAGES = [encoded(saved(picture(name).resize((64, 64))) + os.urandom(500_000)) for name in ("coins", "coffee")]

State = tuple[int, list[str]]
"""A set's version and its examples' labels."""


class Writer:
    def __init__(self, index: int) -> None:
        self._url, self._draw = f"/v1/prompt-sets/writer-{index}", random.Random(index)
        self._acknowledged: State = (0, [])
        self._attempted, self._first_id = self._acknowledged, ""
        self.has_written = threading.Event()

    def write_until_refused(self, http: httpx.Client) -> int:
        for count in range(MAX_WRITES_PER_ROUND):
            try:
                reply = self._write(http)
            except httpx.TransportError:
                return count
            if reply.status_code == 503:
                return count
            if self._note(reply.raise_for_status()) != self._attempted:
                raise RuntimeError(f"a write was answered with something other than {self._attempted}")
            self.has_written.set()
        raise RuntimeError("nothing was killed")

    def verdict(self, http: httpx.Client) -> str:
        self.has_written.clear()
        acknowledged, found = self._acknowledged, self._note(http.get(self._url).raise_for_status())
        images = http.get(f"{self._url}/export").raise_for_status().json()["images"]
        intact = all(image["image"] in IMAGES for image in images)
        if not intact or sum(len(image["examples"]) for image in images) != len(found[1]):
            return "DAMAGED"
        if found in (acknowledged, self._attempted):
            return "unanswered write absent" if found == acknowledged else "unanswered write whole"
        return "LOST OR PARTIAL"

    def _write(self, http: httpx.Client) -> httpx.Response:
        (version, labels), label, chance = self._acknowledged, uuid.uuid4().hex, self._draw.random()
        examples = [EXAMPLES[0] | {"label": label, "negative": True}] * 2  # a positive would replace the last one
        body = {"images": [{"image": image, "examples": examples} for image in IMAGES]}
        if not labels or chance < 0.3:
            self._attempted = version + 1, [label] * 4
            return http.put(self._url, json=body)
        if chance < 0.8:
            self._attempted = version + 1, labels + [label] * 4
            return http.post(f"{self._url}/examples", json=body)
        self._attempted = version + 1, labels[1:]
        return http.delete(f"{self._url}/examples/{self._first_id}")

    def _note(self, reply: httpx.Response) -> State:
        examples = reply.json()["examples"]
        self._first_id = examples[0]["id"] if examples else ""
        self._acknowledged = reply.json()["version"], [example["label"] for example in examples]
        return self._acknowledged


def kill_during_writes(writers: list[Writer], http: httpx.Client, kill: Callable[[], None]) -> int:
    with ThreadPoolExecutor(WRITERS) as pool:
        counts = [pool.submit(writer.write_until_refused, http) for writer in writers]
        for writer in writers:
            writer.has_written.wait(60)
        time.sleep(random.uniform(0.05, 0.5))
        kill()
        return sum(count.result() for count in counts)


def run(given: argparse.Namespace, store: str, victim: str, kills: int) -> Counter[str]:
    tally, writers = Counter(kills=kills), [Writer(index) for index in range(WRITERS)]
    with scratch() as folder, ExitStack() as running:
        redis = running.enter_context(RedisServer(folder / "redis")) if store == "Redis" else None
        flags = ["--redis-url", redis.url] if redis else []
        server = running.enter_context(serving(given, folder, *flags))
        for _ in range(kills):
            kill = redis.kill if victim == "Redis" else server.process.kill
            tally["acknowledged writes"] += kill_during_writes(writers, server.http, kill)
            if victim == "Redis":
                redis.start()
            else:
                server = running.enter_context(serving(given, folder, *flags))
            tally.update(writer.verdict(server.http) for writer in writers)
    return tally


def main() -> None:
    given, failed = options(__doc__, kills=50), False
    share = given.kills * 3 // 10
    plan = [("SQLite", "service", share), ("Redis", "service", share), ("Redis", "Redis", given.kills - 2 * share)]
    for store, victim, kills in plan:
        tally = run(given, store, victim, kills)
        print(f"sets in {store}, killing {victim}: {dict(tally)}", flush=True)
        failed |= any(verdict.isupper() for verdict in tally)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
