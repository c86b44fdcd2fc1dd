"""Finding things on the page, in a real browser against a real service."""

import io

import numpy as np
import pytest
from harness import COIN, COIN_CENTRES, coins_hit, picture, saved
from most_coins import MOST_COINS, are_the_coins
from PIL import Image
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 720}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}


def test_the_sample_gives_a_result_in_one_click_and_mistakes_can_be_ruled_out(user):
    user.press("Try a sample")
    user.sees("found", ".total")
    user.page.get_by_label("Threshold", exact=True).fill("0.1")
    with_nuts = user.count()
    assert with_nuts > 24

    worst = np.reshape(user.results()[0]["detections"][-1]["box"], (2, 2))
    user.click(*worst.mean(0))
    user.page.click("#reject")
    assert 24 <= user.count() < with_nuts
    user.keys("Control+z")
    assert user.count() == with_nuts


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
    for threshold in (0.1, 0.6):
        user.page.get_by_label("Threshold", exact=True).fill(str(threshold))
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
    user.drag(COIN["box"])
    user.drag([20, 78, 110, 92])
    user.sees("An example ('object')", "#warnings")
    user.press("Show it")
    user.press("Remove")
    assert [example["box"] for example in user.fields()["examples"]] == [pytest.approx(COIN["box"], abs=0.6)]


def test_a_refused_click_is_taken_back(user):
    user.open({"dots.png": saved(picture("coins").resize((24, 20)))})
    user.click(0.5, 0.5)
    user.sees("Your click", "#toasts")
    user.sees("Drag a box", "#hint")


def test_a_class_is_found_by_its_name_or_else_the_page_says_so(user):
    user.open({"astronaut.jpg": saved(picture("astronaut"), "JPEG")})
    user.add_class("person")
    user.add_class("zorblax")
    user.sees("zorblax", "#warnings")
    assert user.results()[0]["counts"]["person"] >= 1


def test_the_keyboard_alone_draws_picks_and_removes(user):
    user.open()
    user.page.focus("#canvas")
    scale = user.at(1, 0)[0] - user.at(0, 0)[0]

    def move(dx, dy):
        for pixels, keys in [(dx, ["ArrowRight", "ArrowLeft"]), (dy, ["ArrowDown", "ArrowUp"])]:
            long_steps, steps = divmod(round(abs(pixels) * scale / 4), 8)
            user.keys(*[f"Shift+{keys[pixels < 0]}"] * long_steps, *[keys[pixels < 0]] * steps)

    move(131 - 384 / 2, 28 - 303 / 2)
    user.keys("Enter")
    move(48, 46)
    user.keys("Enter")
    assert user.count() >= 20
    user.keys("p", "x")
    example, negative = user.fields()["examples"]
    assert example["box"] == pytest.approx(COIN["box"], abs=3) and negative["negative"]
    user.page.focus("#canvas")
    user.keys("n", "n", "Delete")
    assert user.fields()["examples"] == [example]


def test_fingers_pinch_draw_and_tap_on_a_phone(visit, server):
    user = visit(server, **PHONE)
    user.open()
    screen = user.page.context.new_cdp_session(user.page)

    def touch(*moments):
        for kind, fingers in zip(["touchStart", *["touchMove"] * (len(moments) - 1)], moments, strict=True):
            points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    (x, y), scale = user.at(155, 51), user.at(1, 0)[0] - user.at(0, 0)[0]
    touch([(x - 30, y), (x + 30, y)], [(x - 45, y), (x + 45, y)], [(x - 60, y), (x + 60, y)])
    assert user.at(165, 51) == pytest.approx([x + 20 * scale, y], abs=2)
    user.sees("Drag a box", "#hint")

    touch([user.at(131, 28)], [user.at(160, 60)], [user.at(179, 74)])
    assert user.count() == MOST_COINS
    touch([user.at(154, 127)])
    user.page.tap("#accept")
    assert len(user.fields()["examples"]) == 2
    assert user.page.evaluate("document.documentElement.scrollWidth") == 360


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
    user.page.get_by_role("button", name="pages.tif", exact=True).click()
    user.settle()

    busy = {"status": 429, "content_type": "application/problem+json", "json": {"detail": "the queue is full"}}
    user.page.route("**/v1/detect", lambda route: route.fulfill(**busy), times=1)
    user.drag(COIN["box"])
    user.sees("the queue is full", "#failure")

    user.page.route("**/v1/detect", lambda route: route.fulfill(json=route.fetch().json() | {"truncated": True}))
    user.press("Try again")
    user.sees("+ found; a cap was reached", ".total")
    user.sees("several frames", "#warnings")
    expect(user.page.locator("#failure")).to_be_hidden()
    broken, capped = user.rows("counts")
    assert "not an image" in broken["error"] and broken["count"] == ""
    assert (int(capped["count"]), capped["truncated"]) == (MOST_COINS, "true")
