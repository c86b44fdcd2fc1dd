"""Lines and zones, from a drawing on a video to a run of `lookalike watch`."""

import json
import shlex
import subprocess
import sys
from fractions import Fraction

import av
import pytest
from harness import COIN, picture
from PIL import Image
from playwright.sync_api import expect

NAME = """-it's "a=b", $(touch x) `é`!"""


def film(path, shifts, *, pixel_shape=1, rotation=0):
    """Three coins that move to the right, in frames of 384 x 100."""
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate=5, width=384, height=100)
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        stream.set_display_rotation(rotation)
        for shift in shifts:
            frame = Image.new("RGB", (384, 100), (110, 110, 110))
            frame.paste(picture("coins").crop((0, 0, 185, 90)), (shift, 0))
            file.mux(stream.encode(av.VideoFrame.from_image(frame)))
        file.mux(stream.encode())
    return path


def open_video(user, path):
    user.press("Lines and zones")
    user.page.set_input_files("#video-file", path)


def click(user, *shares):
    canvas = user.page.locator("#places-canvas")
    expect(canvas).to_be_visible()
    size = canvas.bounding_box()
    for x, y in shares:
        canvas.click(position={"x": x * size["width"], "y": y * size["height"]})


def test_the_copied_command_counts_in_the_way_of_the_arrow(user, sets, tmp_path):
    sets.put("belt", COIN)
    user.open()
    user.use_set("belt")
    open_video(user, film(tmp_path / "-my belt's.mp4", range(0, 96, 12)))
    click(user, (0.55, 0.9), (0.55, 0.1))
    user.press("Flip")
    user.page.get_by_label("Name of the line").fill(NAME)
    user.press("Zone")
    click(user, (0.1, 0.1), (0.4, 0.1), (0.4, 0.9), (0.1, 0.1))
    user.page.get_by_label("Name of the zone").fill(NAME)
    user.sees("Two of them are named", "#places-note")
    expect(user.page.locator("#copy-places")).to_be_disabled()
    user.page.get_by_label("Name of the zone").fill("bay")

    line = user.page.evaluate(
        """() => {
          const canvas = document.querySelector("#places-canvas");
          const { data } = canvas.getContext("2d").getImageData(0.55 * canvas.width - 20, canvas.height / 2, 41, 1);
          return [[...data.slice(0, 3)], [...data.slice(-4, -1)]];
        }"""
    )
    assert [max(pixel) - min(pixel) > 40 for pixel in line] == [False, True]  # the arrow is on the right
    user.press("Copy the command")
    command = user.page.evaluate("navigator.clipboard.readText()")
    script = f'lookalike() {{ {shlex.quote(sys.executable)} -m lookalike "$@"; }}\n{command}'
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    totals = json.loads(done.stdout.splitlines()[-1])["totals"]
    assert totals["lines"][NAME]["coin"] == {"in": 1, "out": 0} and "bay" in totals["zones"]
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("options", "size_wh"),
    [({"pixel_shape": 2}, (384, 100)), ({"pixel_shape": 2, "rotation": 90}, (100, 384))],
    ids=["wide pixels", "and turned"],
)
def test_places_are_in_the_pixels_that_watch_reads(user, tmp_path, options, size_wh):
    open_video(user, film(tmp_path / "clip.mp4", [0, 1], **options))
    click(user, (0.25, 0.25), (0.75, 0.75))
    points = shlex.split(user.page.inner_text("#places-code"))[-1].rpartition("=")[2]
    assert json.loads(f"[{points}]") == pytest.approx(
        [share * side for share in (0.25, 0.75) for side in size_wh], abs=2
    )


def test_a_file_that_the_browser_cannot_read_says_what_to_do(user, tmp_path):
    (tmp_path / "clip.avi").write_bytes(b"RIFF")
    open_video(user, tmp_path / "clip.avi")
    user.sees("Open a full-size still", "#toasts")
