"""The page loses no work: through reloads, failures, moved files and other tabs."""

from harness import COIN, picture, saved, wait_until
from PIL import ImageOps
from playwright.sync_api import expect

LARGE = {"label": "large", "box": [315, 156, 380, 218]}
KEPT_MARKS = """async () => {
  const [{ name }] = await indexedDB.databases();
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await result(indexedDB.open(name));
  const [drafts, files] = await Promise.all(
    ["drafts", "files"].map((store) => result(database.transaction(store).objectStore(store).getAll())),
  );
  return [drafts.flatMap((draft) => draft.photos).flatMap((photo) => photo.marks).length, files.length];
}"""


def browser_keeps(user, marks, files):
    wait_until(lambda: user.page.evaluate(KEPT_MARKS) == [marks, files])


def test_a_reload_keeps_the_boxes_the_classes_the_thresholds_and_the_set(user, sets):
    sets.put("resumed", COIN)
    user.open()
    user.use_set("resumed")
    user.add_class("large")
    user.drag(LARGE["box"])
    user.set_class_threshold(0.7)
    before = user.fields(), user.results()
    for _ in range(2):
        browser_keeps(user, marks=1, files=1)
        user.page.reload()
        user.sees("coins.png", "#facts")
        assert (user.fields(), user.results()) == before

    user.save()
    assert sets.labels("resumed") == ["coin", "large"]
    browser_keeps(user, marks=0, files=0)


def test_the_boxes_of_a_closed_tab_are_offered_again(user, visit, server):
    user.open()
    user.drag(COIN["box"])
    examples = user.examples()
    browser_keeps(user, marks=1, files=1)
    user.page.close()

    second = visit(server, beside=user)
    second.sees("Not saved: 1 box on coins.png", "#drafts")
    second.press("Restore")
    second.sees("coins.png", "#facts")
    assert second.examples() == examples
    second.page.close()

    third = visit(server, beside=user)
    third.press("Discard")
    third.press("Discard")
    browser_keeps(third, marks=0, files=0)


def test_a_browser_that_keeps_nothing_is_reported_and_asks_before_a_reload(user):
    user.page.add_init_script("indexedDB.open = () => { throw new DOMException('', 'SecurityError'); }")
    user.page.reload()
    user.sees("cannot keep your unsaved boxes", "#toasts")
    user.open()
    user.drag(COIN["box"])
    with user.page.expect_event("dialog") as asked:
        user.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_closing_a_photo_with_boxes_asks_and_can_be_undone(user):
    user.open()
    user.drag(COIN["box"])
    examples = user.examples()
    for answer in ("Cancel", "Close it"):
        user.page.hover("#photos li")
        user.press("Close coins.png")
        user.sees("1 box that you have not saved")
        user.press(answer)
    expect(user.page.locator("#welcome")).to_be_visible()
    user.keys("Control+z")
    user.sees("coins.png", "#facts")
    assert user.examples() == examples


def test_a_save_whose_reply_was_lost_can_be_tried_again(user, sets):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    sets.put("retried", COIN)
    user.open()
    user.use_set("retried")
    user.drag(LARGE["box"])
    user.page.route("**/examples", lose_the_reply, times=1)
    user.press("Save to the set")
    user.sees("cannot be reached", "#toasts")
    user.sees("Not yet saved: 1 example")
    user.save()
    assert sets.labels("retried") == ["coin", "coin"]


def test_a_photo_that_was_moved_on_disk_is_still_saved(user, sets, tmp_path):
    file = tmp_path / "coins.png"
    picture("coins").save(file)
    user.page.set_input_files("#photo-files", file)
    user.settle()
    user.drag(COIN["box"])
    file.rename(tmp_path / "elsewhere.png")
    user.save_as("moved")
    user.has_saved()
    assert sets.labels("moved") == ["object"] and user.count() > 1


def test_photos_too_large_for_one_request_are_saved_all_or_not_at_all(user, sets):
    sets.put("big", LARGE)
    padded = {f"{index}.png": saved(picture("coins")) + bytes([index]) * 9_000_000 for index in range(2)}
    user.open(padded)
    for name in padded:
        user.show(name)
        user.drag(COIN["box"])

    uploads = []

    def cut_off_the_second_photo(route):
        if len(route.request.post_data_buffer or b"") > 9_000_000:
            uploads.append(route.request.url)
        route.abort() if len(uploads) == 2 else route.continue_()

    user.save_as("big")
    user.sees("There is already a set")
    user.page.route("**/v1/prompt-sets/**", cut_off_the_second_photo)
    user.press("Replace it")
    user.sees("cannot be reached", "#toasts")
    assert sets.labels("big") == ["large"]

    user.page.unroute_all()
    user.save_as("big")
    user.sees("There is already a set")
    user.press("Replace it")
    user.has_saved()
    assert sets.labels("big") == ["object", "object"]


def test_a_second_tab_leaves_the_thresholds_of_the_first_alone(user, visit, server, sets):
    sets.put("shared", COIN, LARGE)
    other = visit(server, beside=user)
    for each in (user, other):
        each.open()
        each.use_set("shared")
    user.set_class_threshold(0.61)
    user.save()

    other.page.locator("#classes li").last.click()
    other.set_class_threshold(0.72)
    other.save()
    assert sets.get("shared")["thresholds"] == {"coin": 0.61, "large": 0.72}
    user.drag([81, 39, 120, 74])
    user.save()
    assert sets.get("shared")["thresholds"] == user.results()[0]["thresholds"] == {"coin": 0.61, "large": 0.72}


def test_nothing_is_saved_into_a_set_that_has_taken_the_name_of_another(user, sets):
    sets.put("reused", COIN)
    user.open()
    user.use_set("reused")
    user.drag([81, 39, 120, 74])
    user.settle()
    sets.delete("reused")
    sets.put("reused", LARGE)
    user.press("Save to the set")
    user.sees("has been replaced by another set", "#toasts")
    user.sees("Not yet saved: 1 example")
    assert sets.labels("reused") == ["large"]


def test_a_class_given_by_name_is_saved_and_an_example_does_not_hide_it_elsewhere(user, visit, server, sets):
    astronaut = picture("astronaut")
    user.open({"first.jpg": saved(astronaut, "JPEG"), "second.jpg": saved(ImageOps.mirror(astronaut), "JPEG")})
    user.add_class("person")
    before = user.results()[1]["counts"]
    user.drag([20, 15, 365, 505])
    assert user.results()[1]["counts"] == before and before["person"] >= 1
    by_name = user.page.locator("#classes [aria-current=true]").get_by_label("Look for it by its name")
    by_name.uncheck()
    assert "classes" not in user.fields()
    by_name.check()
    user.add_class("dog")
    counts = user.results()[0]["counts"]
    user.save_as("named")
    user.has_saved()
    assert sets.get("named")["classes"] == ["person", "dog"] and user.results()[0]["counts"] == counts

    other = visit(server)
    other.open({"second.jpg": saved(ImageOps.mirror(astronaut), "JPEG")})
    other.use_set("named")
    counts = other.results()[0]["counts"]
    assert counts.keys() == {"person", "dog"} and counts["person"] >= 1
    other.press("Remove dog")
    other.press("Remove")
    other.sees("1 class name ", "#set-facts")
    assert sets.get("named")["classes"] == ["person"]
