"""Finding things on the page, in a real browser against a real service."""

import io
import re

import numpy as np
import pytest
from harness import COIN, COIN_CENTRES, coins_hit, picture, saved
from most_coins import MOST_COINS, are_the_coins
from PIL import Image
from playwright.sync_api import expect

NO_COUNT = "\N{EN DASH}"
LARGE = {"label": "large", "box": [315, 156, 380, 218]}


def test_the_sample_gives_a_result_in_one_click_and_makes_way_for_the_users_photo(user):
    user.press("Try a sample")
    user.sees("found", ".total")
    assert user.results()[0]["counts"] == {"washer": user.count()} and user.count() >= 20
    user.open()
    user.drag(COIN["box"])
    assert [(each["file"], *each["counts"]) for each in user.results()] == [("coins.png", "object")]


def test_a_box_on_a_turned_photo_finds_the_coins_where_they_are_shown(user):
    exif = Image.Exif()
    exif[0x0112] = 8
    user.open({"turned.tif": saved(picture("coins").transpose(Image.Transpose.ROTATE_270), "TIFF", exif=exif)})
    user.drag(COIN["box"])
    assert user.count() == MOST_COINS
    [result] = user.results()
    assert are_the_coins(result["detections"]) and result["counts"] == {"object": MOST_COINS}

    screen = Image.open(io.BytesIO(user.page.screenshot())).convert("RGB")
    assert all(screen.getpixel(user.at(*centre))[0] > 100 for centre in COIN_CENTRES[:6]), "coins are bright"
    drawn = Image.open(user.download("picture"))
    x1, y1, _, y2 = result["detections"][-1]["box"]
    for image, point in [(screen, user.at(x1, (y1 + y2) / 2)), (drawn, np.multiply([x1, (y1 + y2) / 2], 1400 / 384))]:
        red, _, blue = image.getpixel(tuple(point))
        assert blue - red > 100, "the box is drawn, in cyan"


def test_the_threshold_filters_without_a_call_and_agrees_with_the_service(user, server):
    user.open()
    user.drag(COIN["box"])
    fields, calls = user.fields(), len(user.urls)
    for threshold in (0.2, 0.6):
        user.set_threshold(threshold)
        assert user.count() == len(server.detect(picture("coins"), **fields | {"threshold": threshold})["detections"])
    assert len(user.urls) == calls


def test_boxes_are_drawn_moved_and_resized_in_the_photos_pixels_at_any_zoom(user):
    user.open()
    before = user.at(155, 51)
    user.page.mouse.move(*before)
    user.page.mouse.wheel(0, -400)
    user.page.mouse.down(button="right")
    user.page.mouse.move(before[0] + 50, before[1] + 120, steps=2)
    user.page.mouse.up(button="right")
    assert user.at(155, 51) == pytest.approx([before[0] + 50, before[1] + 120], abs=2)

    user.drag([170, 60, 121, 18])
    user.click(150, 40)
    user.drag([150, 40, 160, 50])
    user.drag([180, 70, 179, 74])
    assert user.fields()["examples"][0]["box"] == pytest.approx(COIN["box"], abs=0.6)
    user.press("Remove")
    user.sees("Drag a box", "#hint")


def test_a_click_becomes_a_box_and_a_region_limits_the_search(user):
    user.open()
    user.click(155, 51)
    assert user.fields()["examples"][0]["box"] == pytest.approx(COIN["box"], abs=6)
    user.press("Region")
    user.drag([-20, -9, 400, 90])
    assert user.fields()["region"] == pytest.approx([0, 0, 384, 90], abs=0.6)
    assert coins_hit(user.results()[0]["detections"]) == [1] * 6 + [0] * 18


def test_a_warning_points_out_its_example(user):
    user.open()
    user.drag([20, 78, 110, 92])
    user.drag(COIN["box"])
    user.sees("An example ('object')", "#warnings")
    user.press("Show it")
    user.press("Remove")
    assert [example["box"] for example in user.fields()["examples"]] == [pytest.approx(COIN["box"], abs=0.6)]


def test_a_refused_click_is_taken_back(user):
    user.open({"dots.png": saved(picture("coins").resize((24, 20)))})
    user.click(0.5, 0.5)
    user.sees("Your click", "#toasts")
    user.sees("Drag a box", "#hint")


def test_a_class_is_found_by_its_name(user):
    user.open({"astronaut.jpg": saved(picture("astronaut"), "JPEG")})
    user.add_class("person")
    assert user.results()[0]["counts"]["person"] >= 1


def test_a_class_that_was_not_looked_for_is_never_shown_as_0(user):
    user.open({"coins.png": saved(picture("coins")), "cat.png": saved(picture("chelsea"))})
    user.drag(COIN["box"])
    user.show("cat.png")
    user.add_class("cat")
    user.sees("not looked for", "#classes li:first-child")
    assert user.page.locator("#classes .tally").first.inner_text() == NO_COUNT
    assert list(user.results()[1]["counts"]) == ["cat"]
    rows = {(row["file"], row["label"]): (row["count"], row["error"]) for row in user.rows("counts")}
    assert rows["cat.png", "object"] == ("", "not looked for") and rows["coins.png", "cat"][0].isdigit()


def test_an_open_name_is_looked_for_only_when_asked_and_is_then_saved(user, sets, tower):
    user.open()
    user.drag(COIN["box"])
    user.add_class("teapot")
    assert "classes" not in user.fields()
    user.look_by_name()
    assert user.fields()["classes"] == ["teapot"] and user.results()[0]["counts"]["teapot"] == 0
    user.save_as("open")
    user.has_saved()
    assert sets.get("open")["classes"] == ["teapot"]


def test_a_reply_that_looked_for_nothing_gives_no_count(user, tower):
    nothing = {"counts": {}, "detections": [], "warnings": ["the model does not know the object 'zorblax'"]}
    user.page.route("**/v1/detect", lambda route: route.fulfill(json=route.fetch().json() | nothing))
    user.open()
    user.add_class("zorblax")
    user.look_by_name()
    user.sees(f"{NO_COUNT} no count", ".total")
    user.sees("zorblax", "#warnings")
    assert user.page.inner_text(".badge") == NO_COUNT
    assert [(row["count"], row["error"]) for row in user.rows("counts")] == [("", "nothing was looked for")]


def test_a_question_that_was_skipped_is_never_shown_as_0(user):
    skipped = {"interactions": [], "warnings": [], "skipped_queries": [{"verb": "wear", "object": "zorblax"}]}
    user.page.route("**/v1/interactions", lambda route: route.fulfill(json=route.fetch().json() | skipped))
    user.open()
    user.press("Interactions")
    user.ask("wear", "zorblax")
    user.sees(f"{NO_COUNT} no count", ".total")
    user.ask("hold", "cup")
    assert user.count() == 0
    rows = [(row["label"], row["count"], row["error"]) for row in user.rows("counts")]
    assert rows == [("hold cup", "0", ""), ("wear zorblax", "", "not looked for")]


def test_a_verb_after_not_asks_who_does_not_do_it(user):
    user.open({"astronaut.jpg": saved(picture("astronaut"), "JPEG")})
    user.press("Interactions")
    user.ask("not ride", "horse")
    user.sees("not ride horse", "#interactions")
    assert user.count() == 1
    assert [(row["label"], row["count"]) for row in user.rows("counts")] == [("not ride horse", "1")]


def test_the_main_threshold_leaves_a_class_its_own(user):
    user.open()
    user.drag(COIN["box"])
    user.add_class("large")
    user.drag(LARGE["box"])
    user.set_class_threshold(0.8)
    user.set_threshold(0.2)
    [result] = user.results()
    assert (result["threshold"], result["thresholds"]) == (0.2, {"large": 0.8})
    user.press("Reset")
    assert user.results()[0]["thresholds"] == {}


def test_a_late_reply_never_replaces_a_newer_one(user):
    held = []
    user.page.route("**/v1/detect", lambda route: held.append((route, route.fetch())), times=1)
    user.open()
    user.drag(COIN["box"])
    while not held:
        user.page.wait_for_timeout(20)
    user.rename("newer")
    assert user.count() == MOST_COINS
    [(route, late_reply)] = held
    route.fulfill(response=late_reply)
    assert user.results()[0]["counts"] == {"newer": MOST_COINS}


def test_errors_warnings_and_caps_are_shown(user):
    coins = picture("coins")
    user.open({"notes.jpg": b"not a photo", "pages.tif": saved(coins, "TIFF", save_all=True, append_images=[coins])})
    user.sees("not an image in a supported format", "#failure")
    user.show("pages.tif")

    busy = {"status": 429, "headers": {"x-error": "Overloaded"}, "json": {"detail": "queued_requests is at 64"}}
    user.page.route("**/v1/detect", lambda route: route.fulfill(**busy), times=1)
    user.drag(COIN["box"])
    user.sees("The service is busy", "#failure")

    user.page.route("**/v1/detect", lambda route: route.fulfill(json=route.fetch().json() | {"truncated": True}))
    user.press("Try again")
    user.sees("+ found; a cap was reached", ".total")
    user.sees("several frames", "#warnings")
    expect(user.page.locator("#failure")).to_be_hidden()
    broken, capped = user.rows("counts")
    assert "not an image" in broken["error"] and broken["count"] == ""
    assert (int(capped["count"]), capped["truncated"]) == (MOST_COINS, "true")


def test_errors_are_in_plain_words(user):
    user.open({"huge.png": saved(Image.new("1", (11_000, 11_000))), "coins.png": saved(picture("coins"))})
    user.sees("limit", "#failure")
    assert not re.search(r"image:|[`_]|--", user.page.inner_text("#failure"))
    user.show("coins.png")
    user.drag(COIN["box"])
    user.settle()
    fault = {"status": 500, "headers": {"x-error": "Fault", "x-request-id": "ab12"}, "json": {"detail": "failed"}}
    for attempt, (answer, words) in enumerate(
        [
            (lambda route: route.abort(), "The service cannot be reached."),
            (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "did not answer as expected"),
            (lambda route: route.fulfill(status=200, body="<h1>Sign in</h1>"), "did not answer as expected"),
            (lambda route: route.fulfill(**fault), "Its log has the cause, under ab12."),
        ]
    ):
        user.page.route("**/v1/detect", answer, times=1)
        user.rename(f"coin {attempt}")
        user.sees(words, "#failure")


def test_outlines_are_drawn_and_make_a_click_tight(user, rest, masks):
    user.open()
    user.page.get_by_label("Outline each object").check()
    user.click(155, 51)
    (example,), coins = user.examples(), saved(picture("coins"))
    (loose,) = rest.detect(coins, clicks=[{"point": [155, 51]}]).click_boxes
    (points,) = np.array(rest.segment(coins, [loose]).segments[0].polygons)
    assert example["box"] == [*points.min(0), *points.max(0)]
    assert example["box"] in [each["box"] for each in user.detections()]

    def is_tinted():
        expect(user.page.locator("#outlines-note")).to_be_hidden()
        return np.ptp(Image.open(user.download("picture")).getpixel((213 * 1400 / 384, 194 * 1400 / 384))) > 15

    assert is_tinted()
    user.page.get_by_label("Outline each object").uncheck()
    assert not is_tinted()
