"""What leaves the page: prompt sets, downloads and copied code."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from harness import COIN, encoded, picture, running_server, saved
from most_coins import MOST_COINS
from PIL import Image, ImageOps
from playwright.sync_api import expect

LABEL = """=1+1,"<img src=x onerror=alert(1)>" '$(touch x)' \\é🪙"""
NAME = "@<b>a?b#c%2F&;type=x'"
FILE = """-it's "a",b;c $HOME.png"""
PERSON, HELMET = [20, 15, 365, 505], [275, 345, 505, 505]
NOTE_TEXTS = """() => {
  const { prototype } = OffscreenCanvasRenderingContext2D, { fillText } = prototype;
  window.texts = [];
  prototype.fillText = function (text, ...place) {
    texts.push(text);
    fillText.call(this, text, ...place);
  };
}"""


def run(language, code, folder, **variables):
    command = [sys.executable if language == "Python" else "sh", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_saved_set_counts_every_photo_and_any_text_stays_text(user, server, sets, tmp_path):
    coins = picture("coins")
    (tmp_path / FILE).write_bytes(saved(coins))
    user.open({FILE: saved(coins), "mirrored.png": saved(ImageOps.mirror(coins))})
    user.drag(COIN["box"])
    user.rename(LABEL)
    user.save_as(NAME)
    user.sees(NAME, "#set-name")
    assert sets.labels(NAME) == [LABEL]

    user.settle()
    user.click(*COIN["box"][:2])
    user.sees(LABEL, "#selection")
    rows = user.rows("counts")
    assert [(row["file"], row["label"]) for row in rows] == [(f"'{FILE}", f"'{LABEL}"), ("mirrored.png", f"'{LABEL}")]
    assert int(rows[1]["count"]) == server.detect(ImageOps.mirror(coins), prompt_set=NAME)["counts"][LABEL] > 20
    assert len(user.rows("boxes")) == sum(int(row["count"]) for row in rows)

    user.drag([315, 156, 380, 218])
    user.set_threshold(0.55)
    shown = user.results()[0]
    assert json.loads(run("curl", user.code("curl"), tmp_path))["detections"] == shown["detections"]
    assert run("Python", user.code("Python"), tmp_path) == f"{shown['counts']}\n"
    assert [file.name for file in tmp_path.iterdir()] == [FILE]


def test_the_code_for_the_sample_runs_in_an_empty_folder(user, tmp_path):
    user.press("Try a sample")
    user.sees("found", ".total")
    counts = user.results()[0]["counts"]
    assert json.loads(run("curl", user.code("curl"), tmp_path))["counts"] == counts
    assert run("Python", user.code("Python"), tmp_path) == f"{counts}\n"


def test_the_picture_has_the_region_the_legend_and_the_count(user):
    user.open()
    user.drag(COIN["box"])
    user.rename("coin")
    user.press("Region")
    user.drag([0, 0, 384, 90])
    count = user.count()
    user.page.evaluate(NOTE_TEXTS)
    drawn = np.asarray(Image.open(user.download("picture")), int)
    assert {f"{count} found in the region · coins.png", f"coin: {count}"} <= set(user.page.evaluate("texts"))

    height = round(303 * 1400 / 384)
    shown, original = drawn[:height, :, 0], np.asarray(picture("coins").resize((1400, height)), int)
    assert shown[:300].mean() > 0.9 * original[:300].mean() and shown[400:].mean() < 0.6 * original[400:].mean()
    legend = drawn[height + 2 :]
    assert (legend.min(-1) > 200).sum() > 500 and (legend[..., 2] - legend[..., 0] > 100).sum() > 200


def test_an_import_is_named_after_its_content_and_can_go_beside_its_namesake(user, server, sets):
    sets.put("original", COIN)
    export = server.http.get("/v1/prompt-sets/original/export").content
    sets.delete("original")
    user.press("Prompt sets")

    def give(data):
        user.page.set_input_files("#set-file", {"name": "copy (2).json", "mimeType": "text/plain", "buffer": data})

    give(export[:-20])
    user.sees("copy (2).json is not an exported prompt set", "#toasts")
    give(export)
    user.sees("original", "#detail-name")
    give(export)
    user.sees("There is already a set named “original”")
    user.press("Keep both")
    user.sees("Import as")
    user.keys("Enter")
    user.sees("original 2", "#detail-name")
    assert sets.labels("original") == sets.labels("original 2") == ["coin"]


def test_saving_under_a_taken_name_asks_first(user, sets):
    sets.put("taken", COIN | {"label": "theirs"})
    user.open()
    user.drag([315, 156, 380, 218])
    for answer, labels in [("Cancel", ["theirs"]), ("Add to it", ["theirs", "object"]), ("Replace it", ["object"])]:
        if answer == "Replace it":
            user.press("Stop using this set")
            user.drag([315, 156, 380, 218])
        user.save_as("taken")
        user.sees("There is already a set named “taken”")
        user.press(answer)
        expect(user.page.locator("#save")).to_have_attribute("aria-busy", "false")
        assert sets.labels("taken") == labels


def test_a_set_is_used_tuned_edited_exported_imported_and_deleted(user, server, sets):
    mirrored = {"image": encoded(ImageOps.mirror(picture("coins"))), "examples": [COIN | {"box": [205, 28, 253, 74]}]}
    large = {"label": "large", "box": [315, 156, 380, 218]}
    sets.put("managed", COIN, COIN | {"box": [81, 39, 120, 74]}, large, more_images=[mirrored])
    user.open()
    user.press("Use a saved set")
    user.page.get_by_label("Filter sets").fill("managed")
    user.press("managed 4")
    user.sees("4 examples on 2 photos")
    user.press("Use this set")
    assert user.count() == len(server.detect(picture("coins"), prompt_set="managed")["detections"])

    user.press("Suggest thresholds")
    user.sees("Not yet saved: 1 threshold")
    user.sees("'large' has no suggestion", "#toasts")
    user.set_class_threshold(0.61)
    user.save()
    assert sets.get("managed")["thresholds"]["coin"] == 0.61
    assert user.fields() == {"prompt_set": "managed"}
    assert user.results()[0]["counts"] == server.detect(picture("coins"), prompt_set="managed")["counts"]

    user.press("Prompt sets")
    user.sees(f"version {sets.get('managed')['version']}", "#detail-facts")
    with user.page.expect_download() as export:
        user.press("Export")
    user.press("Delete large")
    user.press("Delete")
    user.sees("3 examples", "#detail-facts")
    file = {
        "name": "download (3).json",
        "mimeType": "text/plain",
        "buffer": export.value.path().read_bytes(),
    }
    user.page.set_input_files("#set-file", file)
    user.sees("There is already a set named “managed”")
    assert len(sets.get("managed")["examples"]) == 3
    user.press("Replace it")
    user.sees("4 examples", "#detail-facts")
    user.press("Delete")
    user.press("Delete")
    expect(user.page.locator("#set-name")).to_be_empty()
    assert sets.get("managed")["status"] == 404


def test_a_newly_taught_interaction_shows_beside_an_earlier_question(user, sets):
    user.open({"astronaut.jpg": saved(picture("astronaut"), "JPEG")})
    user.press("Interactions")
    user.ask("ride", "horse")
    user.drag(PERSON)
    user.press("Object")
    user.drag(HELMET)
    assert user.fields()["object_boxes"] == [pytest.approx(HELMET, abs=1)]

    user.press("Teach an interaction")
    user.page.locator("#teach-dialog").get_by_label("Verb").fill("pose with")
    user.page.locator("#teach-dialog").get_by_label("Object").fill("helmet")
    user.keys("Enter")
    user.save_as("posing")
    user.sees("pose with helmet", "#interactions")
    user.settle()
    user.press("Remove ride horse")
    best = user.rows("boxes")[0]
    assert (best["verb"], best["object"]) == ("pose with", "helmet")
    assert float(best["object_x1"]) == pytest.approx(HELMET[0], abs=40)


def test_the_key_is_asked_for_and_is_in_no_url_code_or_storage(visit, cache_dir, tmp_path):
    key = {"LOOKALIKE_API_KEY": "open-sesame-4711"}
    with running_server(tmp_path, cache_dir, env=key) as locked:
        assert locked.http.post("/web/preview/full", content=saved(picture("coins"))).status_code == 401
        assert locked.http.get(f"/v1/progress/{'a' * 32}").status_code == 401
        user = visit(locked)
        user.choose()
        for attempt in ("wrong", key["LOOKALIKE_API_KEY"]):
            user.sees("It is kept" if attempt == "wrong" else "That key was refused")
            user.page.get_by_label("API key", exact=True).fill(attempt)
            user.keys("Enter")
        user.settle()
        user.drag(COIN["box"])
        curl, python = user.code("curl"), user.code("Python")
        picture("coins").save(tmp_path / "coins.png")
        counts = json.loads(run("curl", curl, tmp_path, **key))["counts"]
        assert counts == {"object": MOST_COINS} and run("Python", python, tmp_path, **key) == f"{counts}\n"
    session = user.page.evaluate("JSON.stringify(sessionStorage)")
    assert "sesame" not in str(
        [curl, python, user.urls, user.page.context.storage_state(indexed_db=True), session, user.page.content()]
    )
