"""Arrivals at several times capacity, half on REST and half on gRPC, while both health checks are timed."""

import asyncio
import gc
import json
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable

import grpc
import httpx
from grpc_health.v1 import health_pb2, health_pb2_grpc
from load_setup import LARGE_EXAMPLES, Server, options, picture, saved, scratch, serving, spread_ms, unseen, upload

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc

HEALTH_PER_S, MAX_HEALTH_S = 10, 0.1
EXPECTED = {"REST 200", "REST 429", "gRPC OK", "gRPC RESOURCE_EXHAUSTED", "health REST 200", "health gRPC SERVING"}


async def flood(server: Server, file: bytes, rate: float, seconds: float) -> dict[str, list[float]]:
    """Requests leave on schedule whether or not earlier ones were answered, and are timed from when they were due."""
    times = defaultdict(list)
    client = {"base_url": server.http.base_url, "timeout": 120, "trust_env": False}
    async with (
        httpx.AsyncClient(**client, limits=httpx.Limits(max_connections=None)) as http,
        httpx.AsyncClient(**client) as probe,
        grpc.aio.insecure_channel(server.grpc_address) as channel,
    ):
        stub, health = lookalike_pb2_grpc.LookalikeStub(channel), health_pb2_grpc.HealthStub(channel)

        async def detect(index: int) -> str:
            if index % 2:
                form = {"examples": json.dumps(LARGE_EXAMPLES)}
                return f"REST {(await http.post('/v1/detect', files={'image': unseen(file)}, data=form)).status_code}"
            call = stub.Detect(lookalike_pb2.DetectRequest(image=unseen(file), examples=LARGE_EXAMPLES), timeout=120)
            return f"gRPC {(await call.code()).name}"

        async def check(index: int) -> str:
            if index % 2:
                return f"health REST {(await probe.get('/healthz')).status_code}"
            reply = await health.Check(health_pb2.HealthCheckRequest())
            return f"health gRPC {reply.ServingStatus.Name(reply.status)}"

        async def timed(call: Awaitable[str], due: float) -> None:
            outcome = await call
            times[outcome].append(time.monotonic() - due)

        async def paced(call: Callable[[int], Awaitable[str]], per_s: float) -> None:
            start = time.monotonic()
            async with asyncio.TaskGroup() as calls:
                for index in range(int(per_s * seconds)):
                    due = start + index / per_s
                    await asyncio.sleep(due - time.monotonic())
                    calls.create_task(timed(call(index), due))

        for index in range(2):  # a client's first call loads modules, which is not the server's time
            await check(index)
        await asyncio.gather(paced(detect, rate), paced(check, HEALTH_PER_S))
    return times


def main() -> None:
    given = options(__doc__, seconds=120, factor=5.0)
    file = saved(picture("coffee").resize((1280, 853)), "JPEG")
    with scratch() as folder, serving(given, folder) as server:
        idle = [upload(server.http, unseen(file)).raise_for_status().elapsed.total_seconds() for _ in range(20)]
        capacity = len(idle) / sum(idle)
        print(f"one at a time: {spread_ms(idle)}; capacity {capacity:.1f} a second")
        gc.freeze()  # keeps this client's own pauses short
        start = time.monotonic()
        times = asyncio.run(flood(server, file, given.factor * capacity, given.seconds))
        answered = (len(times["REST 200"]) + len(times["gRPC OK"])) / (time.monotonic() - start)
    print(f"offered {given.factor * capacity:.1f} a second for {given.seconds} s; answered {answered:.1f} a second")
    for outcome, seconds in sorted(times.items()):
        print(f"{outcome}: {spread_ms(seconds)}")
    slowest_health = max(max(seconds) for outcome, seconds in times.items() if outcome.startswith("health"))
    sys.exit(int(not times.keys() <= EXPECTED or slowest_health > MAX_HEALTH_S))


if __name__ == "__main__":
    main()
