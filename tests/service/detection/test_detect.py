"""What /v1/detect finds, with the shipped weights."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import COIN, coins_hit, encoded, picture, running_server, saved
from PIL import Image

COINS = picture("coins")
SECOND_COIN = {"label": "coin", "box": [315, 156, 380, 218]}
CAT = {"label": "cat", "box": [400, 0, 780, 295]}


@pytest.fixture(scope="module")
def coins_and_cat():
    canvas = Image.new("RGB", (835, 303))
    canvas.paste(COINS)
    canvas.paste(picture("chelsea"), (384, 0))
    return canvas


def put_set(server, name, *images):
    body = {"images": [{"image": encoded(image), "examples": examples} for image, examples in images]}
    server.http.put(f"/v1/prompt-sets/{name}", json=body).raise_for_status()


def labelled(reply, label):
    return [detection for detection in reply["detections"] if detection["label"] == label]


def test_one_box_finds_every_coin_once(server):
    reply = server.detect(COINS, examples=[COIN])
    assert (reply["width"], reply["height"], reply["counts"]) == (384, 303, {"coin": 24})
    assert coins_hit(reply["detections"]) == [1] * 24
    scores = [detection["score"] for detection in reply["detections"]]
    assert scores == sorted(scores, reverse=True) and scores[-1] >= reply["threshold"]
    assert not reply["truncated"] and not reply["warnings"]


def test_a_prompt_set_finds_the_coins_in_another_picture(server, coins_and_cat):
    put_set(server, "coins", (COINS, [COIN, SECOND_COIN]))
    reply = server.detect(coins_and_cat, prompt_set="coins")
    assert sum(map(bool, coins_hit(reply["detections"]))) == reply["counts"]["coin"] == 24
    assert reply["prompt_set_version"] == 1


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "rocket", "camera", "grass", "brick", "page"])
def test_an_absent_object_gives_nothing(server, name):
    put_set(server, "absent", (COINS, [COIN]))
    reply = server.detect(picture(name), prompt_set="absent")
    assert (reply["detections"], reply["counts"]) == ([], {"coin": 0})


def test_the_order_of_classes_and_examples_changes_nothing(server, coins_and_cat):
    examples = [COIN, CAT, SECOND_COIN, {"label": "small coin", "box": [80, 39, 120, 74]}]
    assert server.detect(coins_and_cat, examples=examples) == server.detect(coins_and_cat, examples=examples[::-1])

    put_set(server, "forwards", (coins_and_cat, examples), (COINS, [SECOND_COIN]))
    put_set(server, "backwards", (COINS, [SECOND_COIN]), (coins_and_cat, examples[::-1]))
    forwards, backwards = (server.detect(coins_and_cat, prompt_set=name) for name in ("forwards", "backwards"))
    assert forwards["detections"] and forwards == backwards


def test_an_unrelated_drawn_class_changes_nothing(server, coins_and_cat):
    alone, both = (server.detect(coins_and_cat, examples=examples) for examples in ([COIN], [COIN, CAT]))
    assert both["counts"]["cat"] == 1 and labelled(both, "coin") == alone["detections"]


def test_unrelated_stored_classes_change_nothing_whether_present_or_absent(server, coins_and_cat):
    put_set(server, "alone", (COINS, [COIN]))
    rocket = (picture("rocket"), [{"label": "rocket", "box": [305, 125, 340, 410]}])
    put_set(server, "more", (COINS, [COIN]), (coins_and_cat, [CAT]), rocket)
    alone, more = (server.detect(coins_and_cat, prompt_set=name) for name in ("alone", "more"))
    assert (more["counts"]["cat"], more["counts"]["rocket"]) == (1, 0)
    assert alone["detections"] and labelled(more, "coin") == alone["detections"]


def test_examples_and_a_set_work_together(server, coins_and_cat):
    put_set(server, "together", (COINS, [COIN]))
    assert server.detect(coins_and_cat, prompt_set="together", examples=[CAT])["counts"] == {"cat": 1, "coin": 24}
    assert server.detect(coins_and_cat, prompt_set="together", examples=[SECOND_COIN])["counts"] == {"coin": 24}


def test_concurrent_requests_and_the_cache_change_nothing(server, tmp_path, cache_dir, coins_and_cat):
    jobs = [(COINS, [COIN]), (coins_and_cat, [CAT]), (COINS, [SECOND_COIN])]
    expected = [server.detect(image, examples=examples) for image, examples in jobs]
    flags = "--feature-cache-bytes", "0", "--threads", "2"
    with running_server(tmp_path, cache_dir, *flags) as uncached, ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda job: uncached.detect(saved(job[0].copy()), examples=job[1]), jobs * 2)
        assert list(replies) == expected * 2


def test_a_higher_threshold_only_removes_detections(server):
    everything = server.detect(COINS, examples=[COIN], threshold=0)["detections"]
    cut = everything[10]["score"]
    assert len(everything) > 24
    assert server.detect(COINS, examples=[COIN], threshold=cut)["detections"] == everything[:11]


def test_max_detections_keeps_the_best_and_says_so(server):
    whole, cut = (server.detect(COINS, examples=[COIN], max_detections=limit) for limit in (24, 5))
    assert cut["detections"] == whole["detections"][:5] and cut["counts"] == {"coin": 5}
    assert cut["truncated"] and "max_detections" in cut["warnings"][0] and not whole["truncated"]


def test_boxes_are_in_pixels_of_a_large_rotated_photo(server):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = saved(COINS.resize((3840, 3030)).transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)
    reply = server.detect(photo, examples=[{"label": "coin", "box": [10 * value for value in COIN["box"]]}])
    assert (reply["width"], reply["height"]) == (3840, 3030)
    assert sum(coins_hit(reply["detections"], scale=10)) == len(reply["detections"]) == 24


@pytest.mark.parametrize("size", [(3, 2), (1500, 8), (8, 1500)])
def test_odd_shapes_are_answered(server, size):
    reply = server.detect(COINS.resize(size), examples=[{"box": [0, 0, 30, 30]}], threshold=0)
    boxes = np.array([detection["box"] for detection in reply["detections"]])
    assert (reply["width"], reply["height"]) == size and boxes.min() >= 0 and (boxes <= size * 2).all()


def test_an_overhanging_box_is_clipped(server):
    overhanging, clipped = ([{"label": "coin", "box": [335, 247, right, 291]}] for right in (420, 384))
    assert server.detect(COINS, examples=overhanging) == server.detect(COINS, examples=clipped)


def test_multipart_gives_what_json_gives(server):
    expected = server.detect(COINS, examples=[COIN], threshold=0.5, max_detections=7)
    fields, upload = {"threshold": "0.5", "max_detections": "7", "prompt_set": ""}, {"image": ("a b.png", saved(COINS))}
    as_field = server.http.post("/v1/detect", data=fields | {"examples": json.dumps([COIN])}, files=upload)
    from_notepad = {"examples": ("examples.json", json.dumps([COIN]).encode("utf-8-sig"))}
    as_file = server.http.post("/v1/detect", data=fields, files=upload | from_notepad)
    assert as_field.json() == as_file.json() == expected


def test_later_frames_are_not_dropped_silently(server):
    pages = saved(COINS, "TIFF", save_all=True, append_images=[COINS])
    assert "several frames" in server.detect(pages, examples=[COIN])["warnings"][0]
