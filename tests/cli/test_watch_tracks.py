"""`watch --track`, its webhook and its files, and a real RTSP server."""

import base64
import csv
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
from harness import COIN, FROM_SOURCE, hear_ctrl_c, picture, wait_until
from PIL import Image
from relay import serving
from rtsp_server import RtspCamera, RtspServer
from videos import COINS, record

from lookalike import Client
from lookalike.models.images.decoding import decode_image
from lookalike.service.tracking.messages import TrackOptions
from lookalike.service.tracking.scene import Scene
from lookalike.video import source, watching, webhook
from lookalike.video.asking import Asker, Question
from lookalike.video.following import Follower, Tracking
from lookalike.video.recorder import Recorder
from lookalike.video.source import Video


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses`, and then with 200."""

    def __init__(self, *statuses):
        self.bodies, self.is_open, statuses = [], threading.Event(), list(statuses)
        self.is_open.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                receiver.bodies.append(body | {"key": self.headers["idempotency-key"]})
                receiver.is_open.wait()
                self.send_response(statuses.pop(0) if statuses else 200)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/hook?secret"


def belt(shift):
    """The top row's first three coins, at x = 45, 100 and 155, moved to the right."""
    frame = Image.new("RGB", (300, 90), (110, 110, 110))
    frame.paste(COINS.crop((0, 0, 185, 90)), (shift, 0))
    return frame


def test_things_on_a_belt_are_counted_once_alerted_drawn_and_tabled(lookalike, client, server):
    def detections():
        return server.metric("lookalike_requests_total", transport="rest", operation="detect", status="200")

    record("belt.mp4", [belt(shift) for shift in (0, 20, 40, 60, 80, 80, 80)], rate=2)
    receiver, before = Receiver(503), detections()
    flags = ["--box", "=coin=" + ",".join(map(str, COIN["box"])), "--draw", "out/drawn.mp4", "--csv", "tracks.csv"]
    flags += ["--line", "gate=165,0,165,90", "--zone", "bay=205,0,300,0,300,90,205,90", "--dwell-s", 1]
    with serving(receiver):
        printed = lookalike("watch", "belt.mp4", "--webhook", receiver.url, *flags).out
    first, *_, last = lines = [json.loads(line) for line in printed.splitlines()]
    assert {each["track_id"] for each in first["detections"]} == {None} and first["threshold"] == 0.3
    assert sorted(each["track_id"] for each in last["detections"]) == [1, 2, 3] and last["counts"] == {"=coin": 3}
    assert last["totals"]["lines"] == {"gate": {"=coin": {"in": 2, "out": 0}}}
    assert last["totals"]["zones"] == {"bay": {"=coin": {"entered": 1, "left": 0, "dwelt": 1, "inside": 1}}}
    assert last["still"] and detections() - before <= 7, "five frames moved, and two may ask for the thresholds"
    assert not [each for each in client.list_prompt_sets() if each.name.startswith("watch-")]

    ids = [event["id"] for line in lines for event in line["events"]]
    assert [body["id"] for body in receiver.bodies] == [body["key"] for body in receiver.bodies] == [ids[0], *ids]
    assert len(set(ids)) == 4 and decode_image(base64.b64decode(receiver.bodies[0]["image"])).size == (300, 90)

    drawn = list(Video("out/drawn.mp4", None, {}).frames(live=False))
    assert [frame.time_s for frame in drawn] == [line["time_s"] for line in lines]
    assert np.abs(np.subtract(drawn[0].image.getpixel((165, 86)), (255, 220, 0))).max() < 90, "the line is yellow"
    *tracks, total = csv.DictReader(Path("tracks.csv").read_text().splitlines())
    assert sorted(row["gate in"] for row in tracks) == ["0", "1", "1"]
    assert [total[name] for name in ("track_id", "label", "tracks", "gate in")] == ["total", "'=coin", "3", "2"]


def test_ctrl_c_finishes_the_drawn_video_and_the_table(server, client, tmp_path):
    record(tmp_path / "belt.mp4", [belt(0)] * 2000)
    flags = ["--box", "coin=" + ",".join(map(str, COIN["box"])), "--draw", "drawn.mp4", "--csv", "tracks.csv"]
    command = [*FROM_SOURCE, "watch", "belt.mp4", "--server", str(server.http.base_url), *flags]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c
    ) as watch:
        lines = list(islice(watch.stdout, 5))
        watch.send_signal(signal.SIGINT)
        lines += watch.stdout
        assert b"Traceback" not in watch.stderr.read()
    assert watch.returncode == 130 and 5 <= len(lines) < 2000
    drawn = Video(str(tmp_path / "drawn.mp4"), None, {})
    assert len(list(drawn.frames(live=False))) - len(lines) in (0, 1) and not drawn.problems
    *tracks, total = csv.DictReader((tmp_path / "tracks.csv").read_text().splitlines())
    assert (len(tracks), total["track_id"], total["tracks"]) == (3, "total", "3")
    assert not [each for each in client.list_prompt_sets() if each.name.startswith("watch-")]


def test_ctrl_c_in_the_middle_of_a_frame_loses_none_of_its_rows(lookalike, monkeypatch):
    def interrupted(scene, *arguments):
        if (tracked := update(scene, *arguments)).finished:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return tracked

    update, before = Scene.update, signal.signal(signal.SIGUSR1, lambda *_: sys.exit(130))
    monkeypatch.setattr(Scene, "update", interrupted)
    record("a.mp4", [belt(0)] * 3 + [belt(300)] * 9)
    flags = ["--box", "coin=" + ",".join(map(str, COIN["box"])), "--csv", "tracks.csv", "--forget-s", 0.3]
    lookalike("watch", "a.mp4", *flags, code=130)
    signal.signal(signal.SIGUSR1, before)
    assert Path("tracks.csv").read_text().splitlines()[-1] == "total,coin,,,3"


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "vp9"), ("a.webm", "vp9"), ("a.mkv", "vp9"), ("a.MOV", "mpeg4")])
def test_each_kind_of_drawn_video_keeps_its_times_and_plays_before_it_is_closed(tmp_path, name, codec):
    with closing(Recorder(tmp_path / name)) as recorder:
        for time_s in (times := [0, 0.04, 2.5, 4, 6]):
            recorder.add(belt(0).resize((151, 45)), time_s)
        assert len(list(Video(str(tmp_path / name), None, {}).frames(live=False))) >= 3
    with av.open(tmp_path / name) as file:
        assert file.streams.video[0].codec_context.name == codec
        assert [(frame.time, frame.width) for frame in file.decode(video=0)] == [(each, 150) for each in times]


def test_live_examples_are_of_the_first_frame_though_it_is_dropped(lookalike, monkeypatch):
    def until_the_video_has_been_read(_):
        for thread in set(threading.enumerate()) - before:
            thread.join(10 * (thread.name == "video"))

    before = set(threading.enumerate())
    monkeypatch.setattr(Client, "get_model", until_the_video_has_been_read)
    record("a.mp4", [belt(0), belt(110)], rate=50)
    printed = lookalike("watch", "a.mp4", "--frames", "newest", "--box", "coin=21,34,68,75").out
    (line,) = map(json.loads, printed.splitlines())
    assert line["frame"] == 1 and len(line["detections"]) == 3 and all(e["box"][0] > 110 for e in line["detections"])


def test_people_are_tracked_for_what_they_do_and_do_not(lookalike, tower):
    record("a.mp4", [picture("astronaut")] * 8)
    asked = ["--absent", "wear=sombrero", "--query", "ride=horse", "--action", "working as an astronaut"]
    (line,) = map(json.loads, lookalike("watch", "a.mp4", *asked, "--when", "events").out.splitlines())
    assert line["time_s"] == 1 and {each["track_id"] for each in line["interactions"]} == {1}
    held = {(each["type"], each["label"], each["track_id"]) for each in line["events"]}
    assert held == {("held", "not wear sombrero", 1), ("held", "working as an astronaut", 1)}
    assert line["totals"]["seen"] == {"ride horse": 0, "not wear sombrero": 1, "working as an astronaut": 1}


def test_a_set_keeps_its_own_thresholds_and_a_change_to_them_is_noticed(client, tmp_path):
    record(tmp_path / "a.mp4", [COINS])
    (frame,) = Video(str(tmp_path / "a.mp4"), None, {}).frames(live=False)
    client.put_prompt_set("tracked", [{"image": COINS, "examples": [COIN]}])
    asker = Asker(client, Question({"prompt_set": "tracked", "max_detections": 5}, [], False), tracks=True)
    fields = asker.ask(frame).fields
    assert fields["truncated"] and len(fields["detections"]) == 5
    client.put_thresholds("tracked", {"coin": 0.999})
    fields = asker.ask(frame).fields
    assert not fields["truncated"] and fields["thresholds"] == {"coin": 0.999}
    client.delete_prompt_set("tracked")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--line a=1,2,3", "--line: expected X1,Y1,X2,Y2,"),
        ("--zone a=1,2,3,4,5,6,7", "X4,Y4,"),
        ("--draw ./a.mp4", "different files"),
        ("--draw a.gif", "must end in .mp4"),
        ("--webhook secret", "must start with http"),
        ("--box 1,2,3,4", "not both"),
        ("--dwell-s 2", "--dwell-s needs --zone"),
        ("--track --hold-s 2", "--hold-s needs --query"),
        ("--csv kept.csv", "no prompt set named"),
    ],
)
def test_mistakes_are_named_and_lose_no_file(lookalike, flags, message):
    record("a.mp4", [belt(0)])
    Path("kept.csv").write_text("kept")
    log = lookalike("watch", "a.mp4", "--prompt-set", "none", *flags.split(), code=1).log
    assert message in log and "secret" not in log and Path("kept.csv").read_text() == "kept"


def test_a_receiver_that_hangs_loses_the_oldest_alerts_and_one_that_refuses_is_not_asked_again(monkeypatch, caplog):
    monkeypatch.setattr(webhook, "MAX_EVENTS", 3)
    receiver = Receiver(404)
    receiver.is_open.clear()
    with serving(receiver), closing(webhook.Webhook(receiver.url)) as sender:
        for number in range(10):
            sender.send([{"id": str(number)}], bytes, 1)
            wait_until(lambda: receiver.bodies)
        assert sender.dropped == 7
        receiver.is_open.set()
    assert [body["id"] for body in receiver.bodies] == ["0", "8", "9"] and sender.dropped == 8
    assert "too many were waiting" in caplog.text and "answered 404" in caplog.text


def test_a_dead_receiver_shows_in_the_exit_code(lookalike, coin_set, monkeypatch):
    monkeypatch.setattr(webhook, "LAST_WAIT_S", 0.2)
    record("a.mp4", [COINS] * 3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        flags = [
            "--zone",
            "a=130,20,180,20,180,80,130,80",
            "--webhook",
            f"http://127.0.0.1:{closed.getsockname()[1]}/secret",
        ]
        outcome = lookalike("watch", "a.mp4", "--prompt-set", coin_set, *flags, code=3)
    assert len(outcome.out.splitlines()) == 3 and "dropped 1," in outcome.log and "secret" not in outcome.log


def test_rtsp_with_a_stall_a_restart_and_a_new_resolution(client, coin_set, tmp_path, monkeypatch):
    def until(condition, field="totals"):
        return next(line for line in islice(lines, 200) if field in line and condition(line))

    def ids(line):
        return {each["track_id"] for each in line["detections"] if each["score"] > 0.5}

    monkeypatch.setattr(source, "TIMEOUT_S", 4)
    question, rtsp = Question({"prompt_set": coin_set}, [], False), RtspServer(tmp_path)
    zones = [{"name": "one", "points": [[130, 20], [180, 20], [180, 80], [130, 80]]}]
    tracking = Tracking(TrackOptions.parse({"zones": zones}), draw=tmp_path / "drawn.mkv")
    rest = {"when": "always", "frames": "auto", "stride": 1, "max_frames": None, "concurrency": 1}
    job = watching.WatchJob(connection={}, question=question, tracking=tracking, skips_still=True, **rest)
    with ExitStack() as stack:
        with rtsp, RtspCamera(rtsp, COINS) as camera:
            follower = stack.enter_context(closing(Follower(tracking, "")))
            results = watching._live(Video(rtsp.url, None, {}), Asker(client, question, tracks=True), job)
            lines = watching._lines(stack.enter_context(closing(results)), follower)
            before = until(lambda line: None not in ids(line))
            until(bool, "still")
            camera.scene = None
            assert "nothing came for 4 s" in until(bool, "error")["error"]
        with rtsp, RtspCamera(rtsp, COINS.resize((576, 452))):
            after = until(lambda line: line["width"] == 576)
    assert len(ids(after) & ids(before)) >= 12
    assert {"entered": 1, "left": 0, "inside": 1}.items() <= after["totals"]["zones"]["one"]["coin"].items()
    with av.open(tmp_path / "drawn.mkv") as file:
        assert {(frame.width, frame.height) for frame in file.decode(video=0)} == {COINS.size}


def test_a_stall_is_reported_after_one_wait_not_two(tmp_path, monkeypatch):
    """FFmpeg would give one more frame after the first wait."""
    with RtspServer(tmp_path) as rtsp, RtspCamera(rtsp, belt(0)) as camera:
        monkeypatch.setattr(source, "TIMEOUT_S", 4)
        frames = Video(rtsp.url, None, {"analyzeduration": "100000", "fpsprobesize": "0"}).frames(live=True)
        camera.scene, last = None, time.monotonic()
        with pytest.raises(source.VideoError, match="nothing came for 4 s"):
            for _ in frames:
                assert time.monotonic() - last < 4
                last = time.monotonic()
