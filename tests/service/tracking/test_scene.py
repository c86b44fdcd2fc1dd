"""Tracks and events, on boxes whose truth is known."""

import gc
import subprocess
import sys
from collections import Counter
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from lookalike.service.schema.errors import InvalidRequest
from lookalike.service.schema.messages import DetectResponse, Interaction
from lookalike.service.tracking.appearance import thumbnail
from lookalike.service.tracking.messages import TrackOptions
from lookalike.service.tracking.scene import Scene
from lookalike.service.tracking.stillness import REFRESH_S, Stillness
from lookalike.service.tracking.thresholds import Thresholds
from lookalike.service.tracking.tracker import MAX_TRACKS

GATE = {"name": "gate", "points": [[300, 0], [300, 300]]}
BAY = {"name": "bay", "points": [[200, 0], [400, 0], [400, 300], [200, 300]]}


def box(x, y=100, score=0.8, label="box", side=40):
    return {"label": label, "score": score, "box": [x - side / 2, y - side / 2, x + side / 2, y + side / 2]}


class Camera:
    def __init__(self, **options):
        self.scene, self.events = Scene(TrackOptions.parse(options)), []

    def see(self, time_s, *found, size=(640, 480), thresholds=None, **more):
        rest = {"counts": {}, "truncated": False, "warnings": [], "model": "", "prompt_set_version": None}
        reply = DetectResponse(width=size[0], height=size[1], detections=found, threshold=0.15, **rest)
        self.last = self.scene.update(time_s, reply, thresholds or Thresholds(0.3), **more)
        self.events += self.last.events
        return [each.track_id for each in self.last.detections]

    def walk(self, places, step_s=0.2, **fields):
        return [self.see(at * step_s, box(x, **fields)) for at, x in enumerate(places)]

    def happened(self):
        return [" ".join(filter(None, [each.type, each.name, each.direction])) for each in self.events]


@pytest.mark.parametrize("seed", range(5))
def test_loitering_on_a_line_counts_once_each_way(seed):
    path = [*range(240, 300, 6), *[300] * 60, *range(300, 380, 6), *range(380, 240, -6)]
    camera = Camera(lines=[GATE])
    ids = camera.walk(path + np.random.default_rng(seed).uniform(-6, 6, len(path)))
    assert ids == [[None]] + [[1]] * (len(path) - 1)
    assert camera.happened() == ["crossed gate in", "crossed gate out"]
    assert camera.last.totals.lines == {"gate": {"box": {"in": 1, "out": 1}}}


def test_a_line_has_ends_and_a_crossing_before_confirmation_counts():
    for y, anchor, expected in ((290, "centre", 1), (310, "centre", 0), (290, "bottom", 0)):
        camera = Camera(lines=[GATE], anchor=anchor)
        camera.walk(range(295, 400, 10), y=y)
        assert camera.happened() == ["crossed gate in"] * expected


def test_a_stay_is_entered_dwelt_and_left_once_though_it_jitters_on_the_edge():
    camera = Camera(zones=[BAY], dwell_s=2)
    camera.walk([185, 195, *[204, 196] * 10, *range(195, 150, -10)])
    assert camera.happened() == ["entered bay", "dwelt bay", "left bay"]
    assert [each.duration_s for each in camera.events] == [None, 2, 4.2]
    assert camera.scene.unfinished()[0].seconds == {"bay": 4.2}


def test_what_vanishes_in_a_zone_leaves_it_and_stays_in_the_totals():
    camera = Camera(zones=[BAY])
    camera.walk([300] * 6)
    assert camera.last.totals.zones["bay"]["box"]["inside"] == 1
    finished = [each for second in range(2, 7) if not camera.see(second) for each in camera.last.finished]
    assert [(each.track_id, each.first_s, each.last_s, each.seconds) for each in finished] == [(1, 0, 1, {"bay": 1})]
    totals = camera.last.totals
    assert (totals.seen, totals.present) == ({"box": 1}, {"box": 0})
    assert totals.zones == {"bay": {"box": {"entered": 1, "left": 1, "dwelt": 0, "inside": 0}}}


@given(st.lists(st.integers(1, 8), min_size=10, max_size=20))
def test_a_belt_of_identical_things_keeps_its_ids_whichever_frames_are_dropped(gaps):
    camera, places = Camera(), [(0, 50), (70, 110), (95, 40), (170, 90), (230, 140)]
    for frame in accumulate([0, 1, 1, *gaps]):
        ids = camera.see(frame / 10, *(box(x + 9 * frame, y) for x, y in places))
    assert ids == [1, 2, 3, 4, 5] and camera.last.totals.seen == {"box": 5}


def test_slow_frames_a_clock_that_jumps_back_and_a_new_resolution_keep_a_track():
    camera = Camera(lines=[GATE])
    camera.walk([250, 255, 260], step_s=30)
    assert camera.see(0, box(270)) == [1]
    for at, x in enumerate([280, 295, 320], 1):
        assert camera.see(at, box(2 * x, 200, side=80), size=(1280, 960)) == [1]
    assert camera.happened() == ["crossed gate in"] and camera.events[0].box == [600, 160, 680, 240]


def test_weak_boxes_continue_a_track_but_start_none_and_each_class_has_its_threshold():
    camera, thresholds = Camera(), Thresholds(0.3, {"nut": 0.6})
    for at, score in enumerate([0.8, 0.8, *[0.2] * 30]):
        found = box(100, score=score), box(300, score=0.25), box(500, score=0.5, label="nut")
        ids = camera.see(at / 5, *found, thresholds=thresholds)
    assert ids == [1] and camera.last.totals.seen == {"box": 1}


@pytest.mark.parametrize(
    ("names", "threshold", "best", "seen"),
    [(["box"], 0.3, 0.8, 1), (["box"], 0.2, 0.8, 2), (["box"], 0.3, 0.6, 2), ([], 0.3, 0.8, 2)],
)
def test_a_name_that_scores_well_does_not_count_what_never_does(names, threshold, best, seen):
    camera, thresholds = Camera(lines=[GATE]), Thresholds(threshold, names=frozenset(names))
    for at in range(15):
        camera.see(at / 5, box(100, score=best), box(270 + 5 * at, score=0.4), thresholds=thresholds)
    assert camera.last.totals.seen == {"box": seen}
    camera.see(3, box(345, score=0.6), thresholds=thresholds)
    assert camera.happened() == ["crossed gate in"], "what it did while it was doubted counts once it is not"


def test_what_comes_in_where_another_has_just_gone_out_is_new():
    camera = Camera()
    camera.walk(range(560, 640, 12))
    for at in range(7, 12):
        camera.see(at / 5)
    assert [camera.see(at / 5, box(630)) for at in (12, 13)] == [[None], [2]]


def test_a_change_of_light_keeps_a_track():
    camera = Camera()
    for at, level in enumerate([230] * 20 + [10] * 3):
        ids = camera.see(at / 5, box(100), pixels_HW3=np.full((480, 640, 3), level, np.uint8))
    assert ids == [1]


def test_a_label_that_flickers_is_one_object():
    camera = Camera()
    for at, label in enumerate(["nut", "nut", "washer", "washer", "nut", "washer", "washer"]):
        camera.see(at / 5, box(100, label=label))
    assert camera.last.totals.seen == {"washer": 1}


def test_colour_tells_apart_two_that_meet_and_turn_back():
    camera = Camera()
    for at, gap in enumerate([90, 70, 50, 30, 10, 10, 30, 50]):
        image, found = Image.new("RGB", (640, 480)), [box(300 - gap, 90), box(300 + gap, 110)]
        for each, colour in zip(found, ("red", "blue"), strict=True):
            ImageDraw.Draw(image).rectangle(each["box"], colour)
        ids = camera.see(at / 2, *found, pixels_HW3=thumbnail(image))
    assert ids == [1, 2]


def test_a_doing_is_reported_once_it_has_held_and_only_its_people_are_counted():
    camera = Camera(lines=[GATE])
    for at, shown in enumerate("x....xxxxxxxx.xxx..xxxx" + "." * 14):
        bare, other = box(250 + 8 * at, label="person"), box(250 + 8 * at, 200, label="person")
        doing = Interaction(verb="wear", object="helmet", absent=True, score=0.9, person_box=bare["box"])
        camera.see(at / 5, bare, other, doings=[("not wear helmet", doing)] * (shown == "x"))
        assert bool(camera.events) == (at >= 10)
        assert [each.track_id for each in camera.last.interactions] == [1 if at else None] * (shown == "x")
    assert camera.happened() == ["held not wear helmet", "crossed gate in", "ended not wear helmet"]
    assert {(each.track_id, each.label) for each in camera.events} == {(1, "not wear helmet")}
    assert camera.last.totals.seen == {"not wear helmet": 1}


def test_state_is_bounded():
    def objects():
        gc.collect()
        return Counter(type(each).__name__ for each in gc.get_objects() if "tracking" in str(type(each).__module__))

    camera, kept = Camera(lines=[GATE], zones=[BAY]), []
    for at in range(400):
        camera.see(at / 2, box(270 + at % 10 * 10, 50 + at // 10 % 2 * 200))
        camera.events.clear()
        kept += [objects()] if at in (199, 399) else []
    assert kept[0] == kept[1] and camera.last.totals.lines["gate"]["box"]["in"] == 40

    crowd = Camera()
    ids = crowd.see(0, *(box(at % 50 * 12, at // 50 * 11, side=8) for at in range(MAX_TRACKS + 1)))
    assert len(ids) == MAX_TRACKS + 1 and str(MAX_TRACKS) in crowd.last.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": [GATE, GATE]}, "two lines or zones are named"),
        ({"lines": [GATE | {"points": [[5, 5], [5, 5]]}]}, "the same point"),
        ({"lines": [GATE | {"points": [[0.5, 0], [0.5, 1]]}]}, "not fractions"),
        ({"lines": [GATE | {"points": [[960, 0], [960, 1080]]}]}, "outside the 640 x 480 frame"),
        ({"zones": [BAY | {"points": [[0, 0], [5, 5], [9, 9]]}]}, "lie on one line"),
        ({"dwell_s": float("nan")}, "dwell_s"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InvalidRequest, match=message):
        Camera(**options).see(0)


def test_noise_is_still_but_a_small_or_dim_thing_that_moves_is_not():
    def frame(x, noise=3, gain=1.0):
        pixels = np.tile(np.linspace(40, 200, 640)[:, None], (480, 1, 3)) + rng.normal(0, noise, (480, 640, 3))
        pixels[100:106, x : x + 6] += 50
        return Image.fromarray((gain * pixels).clip(0, 255).astype(np.uint8))

    rng, stillness = np.random.default_rng(0), Stillness()
    steps = [(100, 0), (100, 1), (103, 2), (103, 3), (103, 2 + REFRESH_S)]
    assert [stillness.is_still(frame(x), time_s) for x, time_s in steps] == [False, True, False, True, False]
    assert [stillness.is_still(frame(x, 0, 0.1), 8) for x in (100, 100, 110)] == [False, True, False]


def test_it_loads_no_network():
    code = "import sys, lookalike.service.tracking.scene; assert not {'onnxruntime', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
