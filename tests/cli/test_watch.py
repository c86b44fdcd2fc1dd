import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from harness import picture, saved
from most_coins import MOST_COINS, are_the_coins
from PIL import Image
from relay import Relay, serving
from videos import BLANK, COINS, record

from lookalike.models.images.decoding import decode_image
from lookalike.video.source import Video


@pytest.fixture
def watch(lookalike, coin_set):
    def run(*flags, code=0):
        outcome = lookalike("watch", *flags, "--prompt-set", coin_set, code=code)
        return [json.loads(line) for line in outcome.out.splitlines()]

    return run


def test_a_recording_is_read_whole_in_order_and_upright(watch):
    pictures = [each.transpose(Image.Transpose.ROTATE_90) for each in (BLANK, COINS, BLANK)]
    record("12:30.mp4", pictures, rotation=-90)
    lines = watch("12:30.mp4")
    expected = [(0, 0, 0), (1, 0.2, MOST_COINS), (2, 0.4, 0)]
    assert [(line["frame"], line["time_s"], line["counts"]["coin"]) for line in lines] == expected
    assert are_the_coins(lines[1]["detections"])
    for flags, frames in (("--stride 2", [0, 2]), ("--when found", [1]), ("--max-frames 1", [0])):
        assert [line["frame"] for line in watch("12:30.mp4", *flags.split())] == frames


@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_rotation_and_mirroring(tmp_path, rotation, hflip):
    stored = picture("coffee").resize((96, 64))
    record(tmp_path / "a.mp4", [stored], rotation=rotation, hflip=hflip)
    (frame,) = Video(str(tmp_path / "a.mp4"), None, {}).frames(live=False)
    shown = np.rot90(stored, rotation // 90)[:, :: -1 if hflip else 1]
    assert np.abs(np.asarray(decode_image(frame.jpeg()), int) - shown).mean() < 8


@pytest.mark.parametrize("kind", ["mkv", "avi"])
def test_a_recording_that_is_cut_short_gives_what_it_has_and_says_so(watch, lookalike, coin_set, kind):
    noise = np.random.default_rng(0).integers(256, size=(40, 64, 64, 3), dtype=np.uint8)
    record(f"whole.{kind}", [Image.fromarray(each) for each in noise])
    Path(f"cut.{kind}").write_bytes(Path(f"whole.{kind}").read_bytes()[:60_000])
    outcome = lookalike("watch", f"cut.{kind}", "--prompt-set", coin_set, "--stride", 100, code=3)
    assert "cut short" in outcome.log and json.loads(outcome.out)["frame"] == 0
    assert len(watch(f"whole.{kind}", "--stride", 100)) == 1


def test_interactions_in_a_recording(lookalike):
    record("a.mp4", [picture("astronaut")])
    line = json.loads(lookalike("watch", "a.mp4", "--query", "hold", "--threshold", 0).out)
    assert {each["verb"] for each in line["interactions"]} == {"hold"}
    assert sum(line["counts"].values()) == len(line["interactions"])


def test_open_words_are_counted_under_their_own_names(lookalike):
    record("a.mp4", [picture("astronaut"), BLANK.resize((512, 512))])
    asked = ["--query", "wear=space suit", "--absent", "wear=sombrero", "--query", "ride=horse"]
    asked += ["--action", "working as an astronaut"]
    lines = [json.loads(line)["counts"] for line in lookalike("watch", "a.mp4", *asked).out.splitlines()]
    found = {"wear space suit": 1, "ride horse": 0, "not wear sombrero": 1, "working as an astronaut": 1}
    assert lines == [found, dict.fromkeys(found, 0)]


def test_mistakes_are_named_and_passwords_are_not(lookalike, coin_set, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"rtsp://me:secret@127.0.0.1:{closed.getsockname()[1]}/a?token=secret"
        log = lookalike("watch", url, "--prompt-set", coin_set, code=1).log
    assert "Connection refused" in log and "secret" not in log
    assert "No such file" in lookalike("watch", "gone.mp4", "--prompt-set", coin_set, code=1).log
    record("a.mp4", [BLANK])
    assert "no prompt set named" in lookalike("watch", "a.mp4", "--frames", "newest", "--prompt-set", "x", code=1).log

    monkeypatch.setitem(sys.modules, "av", None)
    for name in ("lookalike.video.source", "lookalike.video.watching"):
        monkeypatch.delitem(sys.modules, name)
    assert "uv run --extra video" in lookalike("watch", "a.mp4", "--prompt-set", coin_set, code=1).log


class Camera(ThreadingHTTPServer):
    """Motion JPEG of the file that `scene` is, far faster than the model, for as long as there is one."""

    scene = None

    def __init__(self):
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("content-type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    while jpeg := camera.scene:
                        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                        self.wfile.write(head + jpeg + b"\r\n")
                        time.sleep(0.02)

        super().__init__(("127.0.0.1", 0), Handler)


def test_a_live_stream_keeps_to_the_newest_frame_and_outlives_the_camera_and_the_server(server, coin_set):
    def until(condition):
        """The lines up to the first that meets it."""
        lines = []
        while not lines or not condition(lines[-1]):
            lines.append(json.loads(process.stdout.readline()))
            assert len(lines) < 200
        return lines

    coins, blank = (saved(each, "JPEG", quality=90) for each in (COINS, BLANK))
    camera, target = Camera(), server.http.base_url.port
    camera.scene = coins
    with ExitStack() as at_the_end:
        source = f"http://127.0.0.1:{at_the_end.enter_context(serving(camera))}"
        at_the_end.callback(setattr, camera, "scene", None)
        with serving(Relay(target)) as port:
            command = ["watch", source, "--prompt-set", coin_set, "--server", f"http://127.0.0.1:{port}"]
            process = subprocess.Popen([sys.executable, "-m", "lookalike", *command], stdout=subprocess.PIPE)
            at_the_end.callback(process.kill)
            assert until(lambda line: line["dropped_frames"] > 10)[-1]["counts"] == {"coin": MOST_COINS}
            camera.scene = None
            assert "127.0.0.1" in until(lambda line: "error" in line)[-1]["error"]
            camera.scene = blank
            (line,) = until(lambda line: True)
            assert line["recovered"] and line["counts"] == {"coin": 0}
        assert "no answer from" in until(lambda line: "error" in line)[-1]["error"]
        camera.scene = coins
        with serving(Relay(target, port)):
            (line,) = until(lambda line: True)
            assert line["recovered"] and line["counts"] == {"coin": MOST_COINS}, "no frame from before was waiting"
            process.stdout.close()
            assert process.wait(60) == 141
