"""The order in which jobs get the model, with stand-in work that the test controls."""

import asyncio
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import saved
from PIL import Image

from lookalike.service.runtime.cpus import cpu_limit
from lookalike.service.runtime.decoding import decode_aside
from lookalike.service.runtime.worker import MAX_HELD_PIXELS, Worker, aside, before_network_call, cut_in_turns

PATIENCE_S = 60


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario, PATIENCE_S))


def test_jobs_run_one_at_a_time_and_a_failure_is_its_own():
    alone = threading.Lock()

    def job(index):
        for _ in range(20):
            before_network_call("detect", 1)
            assert alone.acquire(blocking=False)
            threading.Event().wait(0.0005)
            alone.release()
        return 1 / index

    async def scenario():
        worker = Worker(8, time_slice_s=0)
        return await asyncio.gather(*(worker.run(lambda i=i: job(i)) for i in range(8)), return_exceptions=True)

    failure, *others = run(scenario())
    assert isinstance(failure, ZeroDivisionError) and others == [1 / index for index in range(1, 8)]


@pytest.mark.parametrize("how", ["passes", "decoding", "giant"])
def test_a_long_job_lets_a_short_one_through(how):
    started, short_done = threading.Event(), threading.Event()
    giant, small = (saved(Image.new("1", (side, side))) for side in (5000, 50))

    def long():
        started.set()
        if how == "passes":
            return any(before_network_call("detect", 1) or short_done.wait(0.01) for _ in range(100 * PATIENCE_S))
        if how == "giant":
            return decode_aside(giant, 10**8, lambda: short_done.wait(PATIENCE_S))
        with ThreadPoolExecutor(1) as lane:
            return aside(lane, "decode", lambda: short_done.wait(PATIENCE_S))

    async def scenario():
        worker = Worker(2, time_slice_s=0.05)
        running = asyncio.create_task(worker.run(long))
        await asyncio.to_thread(started.wait)
        await worker.run(lambda: decode_aside(small, 10**8, short_done.set))
        return await running

    assert run(scenario())


def test_work_whose_caller_has_left_is_dropped():
    started, callers_left, done = threading.Event(), threading.Event(), []

    def interrupted():
        started.set()
        callers_left.wait(PATIENCE_S)
        before_network_call("detect", 1)
        done.append("interrupted")

    async def scenario():
        worker = Worker(3)
        tasks = [asyncio.create_task(worker.run(interrupted))]
        await asyncio.to_thread(started.wait)
        tasks.append(asyncio.create_task(worker.run(lambda: done.append("waiting"))))
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        callers_left.set()
        await worker.run(lambda: done.append("next"))

    run(scenario())
    assert done == ["next"]


@pytest.mark.parametrize(
    ("files", "allowed_cores", "expected"),
    [
        ({}, 16, None),
        ({}, 3, 3),
        ({"cpu.max": "max 100000\n"}, 16, None),
        ({"cpu.max": "250000 100000\n"}, 16, 2),
        ({"cpu.max": "50000 100000\n"}, 16, 1),
        ({"cpu.max": "800000 100000\n"}, 4, 4),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16, None),
    ],
)
def test_threads_follow_the_containers_limit(tmp_path, monkeypatch, files, allowed_cores, expected):
    monkeypatch.setattr("os.cpu_count", lambda: 16)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(allowed_cores)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpu_limit(tmp_path) == expected


class Pixels:
    def __init__(self, count):
        self.count = count


@pytest.mark.parametrize("share", [0.5, 0.75, 2])
def test_long_scans_take_turns_at_holding_pixels_and_starve_no_short_one(share):
    alive, started, short_done = weakref.WeakSet(), set(), threading.Event()

    def scan(name, count, tiles):
        def decode():
            pixels = Pixels(count)
            alive.add(pixels)
            assert len(alive) == 1 or sum(each.count for each in alive) <= MAX_HELD_PIXELS
            started.add(name)
            return pixels

        def cut(pixels, tile):
            before_network_call("features", 1)
            short_done.wait(0.01)
            return tile

        return list(cut_in_turns(count, decode, range(tiles), cut)), short_done.is_set()

    async def scenario():
        worker, tiles = Worker(8, time_slice_s=0.005), 200 * PATIENCE_S
        long = [
            asyncio.create_task(worker.run(lambda name=name: scan(name, int(share * MAX_HELD_PIXELS), tiles)))
            for name in range(4)
        ]
        try:
            while len(started) < 4:
                await asyncio.sleep(0.01)
            long.pop().cancel()
            assert await worker.run(lambda: scan("short", 1000, 3)) == ([0, 1, 2], False)
        finally:
            short_done.set()
        assert await asyncio.gather(*long) == [(list(range(tiles)), True)] * 3

    run(scenario())
