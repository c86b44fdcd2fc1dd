"""The frame streams, from the client to the tracker and back."""

import asyncio
import threading
from functools import partial

import pytest
from harness import COIN, picture, saved, wait_until
from PIL import Image

from lookalike import AsyncClient, errors
from lookalike.client.grpc import GrpcStream
from lookalike.proto import lookalike_pb2

COINS = saved(picture("coins"))
GATE = {"name": "gate", "points": [(165, 0), (165, 90)]}
BAY = {"name": "bay", "points": [(205, 0), (300, 0), (300, 90), (205, 90)]}


def belt(shift):
    """The top row's first three coins, at x = 45, 100 and 155, moved to the right."""
    frame = Image.new("RGB", (300, 90), (110, 110, 110))
    frame.paste(picture("coins").crop((0, 0, 185, 90)), (shift, 0))
    return frame


def test_each_stream_counts_for_itself(grpc, server):
    grpc.put_prompt_set("streamed", [{"image": belt(0), "examples": [COIN]}], thresholds={"coin": 0.32})
    frames = [belt(shift) for shift in (0, 20, 40, 60, 80, 80, 80)]
    track = {"lines": [GATE], "zones": [BAY], "dwell_s": 1}
    forwards = grpc.stream(frames, prompt_set="streamed", track=track, fps=2)
    timed = [(frame, number / 2) for number, frame in enumerate(reversed(frames))]
    backwards = grpc.stream(timed, prompt_set="streamed", track={"lines": [GATE]})
    replies, others = zip(*zip(forwards, backwards, strict=True), strict=True)
    first, last = replies[0], replies[-1]
    assert [each.frame_id for each in replies] == list(range(7)) and last.image is frames[-1]
    assert {each.track_id for each in first.detections} == {None}
    assert (first.threshold, first.thresholds) == (0.3, {"coin": 0.32})
    assert sorted(each.track_id for each in last.detections) == [1, 2, 3] and last.counts == {"coin": 3}
    assert last.totals.lines == {"gate": {"coin": {"in": 2, "out": 0}}}
    assert last.totals.zones == {"bay": {"coin": {"entered": 1, "left": 0, "dwelt": 1, "inside": 1}}}
    assert sorted(each.type for reply in replies for each in reply.events) == ["crossed", "crossed", "dwelt", "entered"]
    assert others[-1].totals.lines["gate"]["coin"]["in"] == 0 < others[-1].totals.lines["gate"]["coin"]["out"]
    wait_until(lambda: server.metric("lookalike_in_use") == 0)


def test_a_still_frame_is_not_searched_unless_its_set_has_changed(grpc):
    grpc.put_prompt_set("resting", [{"image": belt(0), "examples": [COIN]}])
    noisy = belt(0).point(lambda level: level + 1)
    replies = grpc.stream([belt(0), noisy, noisy, belt(20)], prompt_set="resting", track=True, fps=2)
    first, still = next(replies), next(replies)
    assert [(each.box, each.score) for each in still.detections] == [(e.box, e.score) for e in first.detections]
    assert still.totals.seen == {"coin": 3}
    grpc.put_thresholds("resting", {"coin": 0.32})
    changed, moved = replies
    assert changed.thresholds == {"coin": 0.32}
    assert min(each.box[0] for each in moved.detections) > min(each.box[0] for each in changed.detections) + 15


def test_still_frames_are_searched_on_request(grpc, server):
    lookups = partial(server.metric, "lookalike_cache_lookups_total", cache="features")
    for still_frames, searched in ("skip", False), ("detect", True):
        replies = grpc.stream([COINS] * 2, examples=[COIN], track={"still_frames": still_frames}, fps=2)
        next(replies)
        before = lookups()
        assert len(list(replies)) == 1 and (lookups() > before) == searched


def test_people_are_tracked_for_what_they_do(grpc, tower):
    queries = [{"verb": "wear", "object": "sombrero", "absent": True}, {"verb": "ride", "object": "horse"}]
    frames = [saved(picture("astronaut"), "JPEG")] * 3
    *_, last = grpc.stream_interactions(frames, queries=queries, track=True, fps=2)
    assert [(each.type, each.label, each.track_id) for each in last.events] == [("held", "not wear sombrero", 1)]
    assert last.totals.seen == {"ride horse": 0, "not wear sombrero": 1}
    assert last.interactions[0].track_id == last.people[0].track_id == 1


def test_without_tracks_a_reply_is_that_of_a_call(grpc, server):
    async def frames():
        yield COINS
        yield COINS
        await asyncio.Event().wait()

    async def first_two(live):
        async with AsyncClient(f"grpc://{server.grpc_address}") as client:
            async for reply in client.stream(frames(), examples=[COIN], live=live):
                if reply.frame_id == 1:
                    return reply

    plain = grpc.detect(COINS, examples=[COIN])
    for reply in (asyncio.run(first_two(False)), asyncio.run(first_two(True))):
        assert [each.box for each in reply.detections] == [each.box for each in plain.detections]
        assert reply.counts == plain.counts and reply.totals is None and not reply.events
    wait_until(lambda: server.metric("lookalike_in_use") == 0)


def test_of_a_live_source_the_newest_frame_is_taken_and_its_failure_is_raised(grpc):
    answered, sent = threading.Event(), threading.Event()

    def camera():
        yield COINS
        answered.wait()
        yield from [COINS] * 9
        sent.set()
        raise OSError("unplugged")

    replies = grpc.stream(camera(), examples=[COIN], live=True)
    assert next(replies).frame_id == 0
    answered.set()
    sent.wait()
    last = next(replies)
    assert (last.frame_id, last.dropped_frames) == (9, 8)
    with pytest.raises(OSError, match="unplugged"):
        next(replies)


def test_a_stream_that_breaks_is_opened_again_and_says_so(grpc, monkeypatch):
    opened, send = [], GrpcStream.send
    monkeypatch.setattr(GrpcStream, "send", lambda self, *rest: opened.append(self) or send(self, *rest))
    replies = grpc.stream([COINS] * 4, examples=[COIN], track=True, fps=2, max_detections=3)
    before = [next(replies), next(replies)]
    opened[0]._frames.put(None)  # the server then ends the call
    seen = [(each.restarted, each.totals.seen["coin"]) for each in (*before, *replies)]
    assert seen == [(False, 0), (False, 3), (True, 0), (False, 3)]


def test_a_failed_frame_keeps_the_tracks_and_other_options_start_again(grpc):
    def seen(time_s, image=COINS, **track):
        request = {"image": image, "examples": [COIN], "max_detections": 3}
        frames.append(lookalike_pb2.Frame(request=request, track=track, time_s=time_s))
        ready.release()
        result = next(results)
        return result.error.field or result.error.kind or result.totals.seen["coin"]

    frames, ready = [], threading.Semaphore(0)
    results = grpc._transport._transport._stub.DetectStream(iter(lambda: ready.acquire() and frames.pop(), None))
    outside = [{"name": "far", "points": [{"xy": [900, 0]}, {"xy": [900, 50]}]}]
    assert [seen(0), seen(1), seen(2, b"no image"), seen(1e15)] == [0, 3, "image", "time_s"]
    assert [seen(2, anchor="top"), seen(2, lines=outside)] == ["track.anchor", "InvalidRequest"]
    assert [seen(2), seen(3, dwell_s=9), seen(None, dwell_s=9)] == [3, 0, 3]
    frames.append(None)
    ready.release()
    assert not list(results)


def test_mistakes_are_named(grpc, rest):
    with pytest.raises(ValueError, match="grpc://"):
        rest.stream([COINS], classes=["cat"])
    with pytest.raises(errors.InvalidRequest, match=r"track\.lines\[0\]\.points"):
        grpc.stream([COINS], classes=["cat"], track={"lines": [GATE | {"points": [(5, 5)]}]})
    with pytest.raises(TypeError, match="video's path"):
        next(grpc.stream("belt.mp4", classes=["cat"]))
    with pytest.raises(errors.NotFound, match="never made"):
        next(grpc.stream([COINS], prompt_set="never made", track=True))
