"""Long calls, actions, and masks in what leaves the page."""

import json
import time

import pytest
from harness import COIN, picture, saved, wait_until
from PIL import ImageOps
from playwright.sync_api import expect


def test_a_long_search_shows_its_tiles_and_cancelling_keeps_the_boxes(user, server):
    left = server.metric("lookalike_requests_total", operation="detect", status="499")
    user.open({"vast.jpg": saved(picture("gravel").resize((3000, 3000)), "JPEG")})
    user.page.evaluate(
        """async () => (await import("./web/editing.js")).setMark(
          { kind: "example", label: "object", scope: "class", box: [1500, 1500, 1516, 1516] })"""
    )
    user.sees("tiles of vast.jpg", "#progress")
    user.press("Cancel")
    user.sees("The search was cancelled.", "#failure")
    expect(user.page.locator("#progress")).to_be_hidden()
    wait_until(lambda: server.metric("lookalike_requests_total", operation="detect", status="499") == left + 1)
    assert [example["box"] for example in user.examples()] == [[1500, 1500, 1516, 1516]]
    assert [(row["count"], row["error"]) for row in user.rows("counts")] == [("", "The search was cancelled.")]
    with user.page.expect_request("**/v1/detect"):
        user.press("Try again")


def test_an_action_waits_for_the_tower_and_is_in_the_downloads_and_the_code(user, tower):
    times = []

    def refuse_once(route):
        times.append(time.monotonic())
        if len(times) > 1:
            return route.fallback()
        route.fulfill(
            status=503,
            headers={"x-error": "ModelLoading", "retry-after": "2"},
            json={"detail": "being fetched (312 of 813 MB); try again"},
        )

    user.open({"astronaut.jpg": saved(picture("astronaut"), "JPEG")})
    user.press("Interactions")
    user.settle()
    user.page.route("**/v1/interactions", refuse_once)
    user.page.get_by_label("Action", exact=True).fill("wearing a space suit")
    user.keys("Enter")
    user.sees("Fetching the model that reads new words", "#progress")
    user.sees("312 of 813 MB", "#progress")
    expect(user.page.locator("#failure")).to_be_hidden()
    user.settle()
    assert times[1] - times[0] >= 2

    fields = user.fields()
    assert fields["actions"] == ["wearing a space suit"] and "queries" not in fields
    assert [(row["label"], row["count"]) for row in user.rows("counts")] == [("wearing a space suit", "1")]
    (row,) = user.rows("boxes")
    assert (row["verb"], row["object"], row["object_x1"]) == ("wearing a space suit", "", "") and row["person_x2"]


def test_masks_of_every_photo_are_in_the_downloads_and_the_code(user, server, sets, masks):
    coins = picture("coins")
    sets.put("outlined", COIN)
    user.open({"coins.png": saved(coins), "mirrored.png": saved(ImageOps.mirror(coins))})
    user.use_set("outlined")
    user.page.get_by_label("Outline each object").check()
    fields, (shown, other), rows = user.fields(), user.results(), user.rows("boxes")
    assert fields["masks"] is True and "'masks=true'" in user.code("curl")
    assert shown["detections"] == server.detect(coins, **fields)["detections"]
    assert other["detections"] and all(each["mask"]["size"] == [303, 384] for each in other["detections"])
    for row, each in zip(rows, shown["detections"] + other["detections"], strict=True):
        assert (int(row["area"]), json.loads(row["polygons"])) == (each["area"], each["polygons"])
    assert float(rows[0]["length"]) >= float(rows[0]["object_width"]) == pytest.approx(46, abs=20)

    user.page.get_by_label("Outline each object").uncheck()
    assert "area" not in user.rows("boxes")[0] and "mask" not in user.detections()[0]
