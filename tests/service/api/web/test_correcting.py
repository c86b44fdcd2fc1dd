"""Corrections on the page. Right boxes stand in for wrong ones, so that no test needs the model to err."""

from itertools import product

import pytest
from harness import COIN, COIN_CENTRES, coins_hit, picture
from playwright.sync_api import expect

from lookalike.service.schema.messages import Example
from lookalike.service.schema.overruling import SAME_BOX_IOU, Columns, overruled

LARGE = {"label": "large", "box": [315, 156, 380, 218]}


@pytest.fixture
def user(user):
    user.open()
    user.drag(COIN["box"])
    user.rename("coin")
    user.settle()
    return user


def changes(user):
    """The numbers that the page reports, by what became of the boxes."""
    user.settle()
    parts = user.page.inner_text("#changes").removeprefix("no box changed").split(", ")
    return {part.split()[-1]: int(part.split()[0]) for part in parts if part}


def said(user):
    """What the latest mark says."""
    mark = user.examples()[-1]
    return mark["label"], mark.get("negative", False), mark["scope"]


def test_a_click_on_a_box_rules_it_out_and_shows_what_changed_until_it_is_undone(user):
    before = user.detections()
    user.click_on(before[-1]["box"])
    assert said(user) == ("coin", True, "similar") and user.examples()[-1]["box"] == pytest.approx(
        before[-1]["box"], abs=0.1
    )
    user.sees("Not “coin”", "#selection")
    changed = changes(user)
    assert changed["removed"] >= 1 and user.count() == len(before) - changed["removed"] + changed.get("added", 0)

    user.page.click("#undo-correction")
    assert user.detections() == before and len(user.examples()) == 1


def test_only_this_one_changes_no_other_box(user):
    before = user.detections()
    user.click_on(before[-1]["box"])
    user.press("Only this one")
    assert said(user) == ("coin", True, "self")
    assert changes(user) == {"removed": 1} and user.detections() == before[:-1]
    user.press("Only this one")
    assert said(user) == ("coin", True, "similar")


def test_a_click_on_a_missed_object_adds_it_at_any_threshold(user, server):
    user.set_threshold(0.99)
    before = user.count()
    missed = coins_hit(user.detections()).index(0)
    user.click(*COIN_CENTRES[missed])
    assert said(user) == ("coin", False, "similar")
    assert coins_hit(user.detections())[missed] == 1 and changes(user) == {"added": user.count() - before}
    assert user.detections() == server.detect(picture("coins"), **user.fields())["detections"]

    user.press("Only this one")
    assert changes(user) == {"added": 1}
    user.click(*COIN_CENTRES[missed])
    user.press("Use as example")
    assert said(user) == ("coin", False, "class")


def test_the_slider_agrees_with_the_service_after_corrections(user, server):
    user.click_on(user.detections()[-1]["box"])
    for threshold in (0.2, 0.7):
        user.set_threshold(threshold)
        assert user.detections() == server.detect(picture("coins"), **user.fields())["detections"]


def test_a_box_is_given_another_label(user):
    box = user.detections()[-1]["box"]
    user.click_on(box)
    user.press("Relabel")
    user.page.get_by_label("Find a class, or name a new one").fill("medal")
    user.keys("Enter")
    assert said(user) == ("medal", False, "similar") and len(user.examples()) == 2
    assert [each["label"] for each in user.detections() if each["box"] == pytest.approx(box, abs=2)] == ["medal"]
    assert changes(user)["relabelled"] >= 1

    user.press("Only this one")
    assert said(user) == ("medal", False, "self") and changes(user) == {"relabelled": 1}
    user.press("Only this one")
    assert said(user) == ("medal", False, "similar")

    user.press("Relabel")
    user.press("coin")
    assert said(user) == ("coin", False, "similar")


def test_a_negative_is_about_the_box_under_it_and_not_the_active_class(user):
    user.add_class("large")
    user.drag(LARGE["box"])
    user.press("Not this")
    coin = [each for each in user.detections() if each["label"] == "coin" and each["box"] != COIN["box"]][-1]
    user.drag(coin["box"])
    assert said(user) == ("coin", True, "similar")
    user.sees("Not “coin”", "#selection")
    user.drag([5, 80, 20, 100])
    assert said(user) == ("background", True, "similar")
    user.sees("Not any class", "#selection")


def test_corrections_are_saved_with_their_scopes_and_the_count_stays(user, sets):
    first, second = user.detections()[-2:]
    user.click_on(first["box"])
    user.press("Only this one")
    user.settle()
    user.click_on(second["box"])
    count = user.count()
    user.save_as("corrected")
    user.has_saved()
    stored = [(each["negative"], each["scope"]) for each in sets.get("corrected")["examples"]]
    assert stored == [(False, "class"), (True, "self"), (True, "similar")] and user.count() == count


def test_a_stored_example_that_is_corrected_stays_corrected_once_saved(user, sets):
    def saved():
        shown = user.detections()
        user.save()
        assert user.detections() == shown
        return [(each["label"], each["negative"], each["scope"]) for each in sets.get("mended")["examples"][1:]]

    sets.put("mended", COIN, LARGE | {"label": "coin"}, {"label": "medal", "box": [20, 240, 72, 288]})
    user.click_on(COIN["box"])
    user.press("Remove")
    user.use_set("mended")
    user.click_on(LARGE["box"])
    user.press("Relabel")
    user.press("medal")
    assert saved() == [("medal", False, "class")] * 2
    user.sees("coins.png: the stored example 'coin' at [315, 156, 380, 218] was removed", "#toasts")

    user.press("Not this")
    user.drag(LARGE["box"])
    assert saved() == [("medal", False, "class"), ("medal", True, "similar")]


def test_a_complete_photo_is_saved_with_every_box_on_show(user, sets):
    complete = user.page.get_by_label("This photo is complete")
    complete.check()
    user.click_on(user.detections()[-1]["box"])
    expect(complete).not_to_be_checked()
    user.press("Only this one")
    shown = user.detections()
    complete.check()
    user.save_as("whole")
    user.has_saved()
    user.sees("1 complete photo", "#set-facts")
    stored = sets.get("whole")
    boxes = sorted(each["box"] for each in stored["examples"] if not each["negative"])
    assert boxes == [pytest.approx(box, abs=0.1) for box in sorted(each["box"] for each in shown)]
    assert len(stored["complete_images"]) == 1 and user.count() == len(shown)

    complete.click()
    user.press("Not complete")
    expect(user.page.locator("#set-facts")).not_to_contain_text("complete")
    assert sets.get("whole")["complete_images"] == [] and sets.get("whole")["examples"] == stored["examples"]


def test_a_photo_is_no_longer_complete_once_there_is_a_new_class(user):
    complete = user.page.get_by_label("This photo is complete")
    complete.check()
    user.rename("token")
    user.settle()
    expect(complete).to_be_checked()
    user.add_class("person")
    user.sees("1 photo is no longer complete", "#toasts")
    expect(complete).not_to_be_checked()


def test_deleting_a_box_of_a_complete_photo_says_what_becomes_of_its_object(user, sets):
    user.page.get_by_label("This photo is complete").check()
    user.save_as("pruned")
    user.has_saved()
    user.click_on(LARGE["box"])
    user.press("Remove")
    user.press("Delete")
    user.sees("now counts as background", "#toasts")


def test_the_page_counts_at_the_thresholds_that_a_set_has_learnt(user, server, sets):
    user.page.get_by_label("This photo is complete").check()
    user.save_as("learner")
    user.has_saved()
    learnt = server.http.get("/web/learnt-thresholds/learner").json()
    assert learnt == server.detect(picture("coins"), prompt_set="learner")["thresholds"]

    user.page.route("**/web/learnt-thresholds/*", lambda route: route.fulfill(json={"coin": 0.77}))
    user.press("Stop using this set")
    user.use_set("learner")
    assert user.results()[0]["threshold"] == 0.77
    expect(user.page.locator("#save")).to_be_disabled()
    default = server.http.get("/v1/model").json()["threshold"]
    user.set_threshold(default)
    user.save()
    assert sets.get("learner")["thresholds"] == {"coin": default} and user.results()[0]["threshold"] == default


def test_a_photo_that_was_searched_only_in_part_cannot_be_called_complete(user):
    user.press("Region")
    user.drag([0, 0, 384, 90])
    user.sees("Remove the region first", "#complete-note")
    expect(user.page.get_by_label("This photo is complete")).to_be_disabled()


def test_the_page_overrules_the_same_marks_as_the_service(user):
    classes = ["coin", "nut"]
    kinds = [*product(["example"], classes), *product(["negative"], [*classes, "background", "dirt"])]
    widths = [100, 100 * SAME_BOX_IOU + 1, 100 * SAME_BOX_IOU - 1]
    marks = [{"kind": kind, "label": label, "box": [0, 0, width, 10]} for kind, label in kinds for width in widths]
    pairs = list(product(marks, marks))

    def said(mark):
        return Columns.of([Example(label=mark["label"], box=mark["box"], negative=mark["kind"] == "negative")])

    on_the_page = user.page.evaluate(
        """async ([labels, pairs]) => {
          (await import("./web/state.js")).update({ labels });
          const { supersedes } = await import("./web/results.js");
          return pairs.map(([old, mark]) => supersedes(mark, old));
        }""",
        [classes, pairs],
    )
    assert on_the_page == [overruled(said(old), said(new), classes, SAME_BOX_IOU)[0] for old, new in pairs]
    assert set(on_the_page) == {True, False}
