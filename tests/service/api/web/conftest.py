import csv
import json
from urllib.parse import quote

import chromium
import pytest
from harness import encoded, picture, saved
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

ON_SCREEN = """async point => {
  const [x, y] = (await import("./web/view.js")).toScreen(point);
  const { left, top } = document.querySelector("#canvas").getBoundingClientRect();
  return [left + x, top + y];
}"""


class Visitor:
    """Someone at the page. Points and boxes are in pixels of the photo."""

    def __init__(self, page):
        self.page, self.urls, self.faults = page, [], []
        page.on("request", lambda request: self.urls.append(request.url))
        page.on("pageerror", self.faults.append)
        page.on("console", lambda line: line.text.startswith("Failed to load") or self.faults.append(line.text))

    def press(self, name):
        scope = self.page.locator("dialog[open]").last if self.page.locator("dialog[open]").count() else self.page
        scope.get_by_role("button", name=name, exact=True).last.click()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, files=None):
        """`files` maps names to bytes. The default is the coins."""
        files = files or {"coins.png": saved(picture("coins"))}
        given = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
        self.page.set_input_files("#photo-files", given)

    def open(self, files=None):
        self.choose(files)
        self.settle()

    def settle(self):
        expect(self.page.locator("#workspace")).to_have_attribute("aria-busy", "false")

    def at(self, *point):
        return self.page.evaluate(ON_SCREEN, list(point))

    def drag(self, box):
        self.page.mouse.move(*self.at(*box[:2]))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*box[2:]), steps=2)
        self.page.mouse.up()

    def click(self, *point):
        self.page.mouse.click(*self.at(*point))

    def click_on(self, box):
        self.click((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)

    def touch(self, *moments):
        """Each moment has the fingers' places on screen."""
        screen = self.page.context.new_cdp_session(self.page)
        for kind, fingers in zip(["touchStart", *["touchMove"] * (len(moments) - 1)], moments, strict=True):
            points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def set_threshold(self, value):
        self.page.get_by_label("Threshold", exact=True).fill(f"{value:g}")

    def set_class_threshold(self, value):
        self.page.get_by_role("slider", name="For this class").fill(f"{value:g}")

    def show(self, file):
        self.page.get_by_title(file, exact=True).click()
        self.settle()

    def rename(self, label):
        self.page.locator("#classes [aria-current=true]").get_by_label("Class name").fill(label)
        self.keys("Enter")

    def add_class(self, label):
        self.page.get_by_label("New class").fill(label)
        self.keys("Enter")

    def look_by_name(self):
        self.page.locator("#classes [aria-current=true]").get_by_label("Look for it by its name").check()

    def ask(self, verb, object):
        self.page.locator("#add-query").get_by_label("Verb").fill(verb)
        self.page.get_by_label("Its object").fill(object)
        self.keys("Enter")

    def save_as(self, name):
        self.press("Save as a set")
        self.page.get_by_label("Name", exact=True).fill(name)
        self.keys("Enter")

    def save(self):
        self.press("Save to the set")
        self.has_saved()

    def has_saved(self):
        expect(self.page.locator("#unsaved")).to_be_hidden()
        expect(self.page.locator("#save")).to_have_attribute("aria-busy", "false")
        self.settle()

    def use_set(self, name):
        self.press("Prompt sets")
        self.page.locator("#sets").get_by_text(name, exact=True).click()
        self.sees(name, "#detail-name")
        self.press("Use this set")
        self.settle()

    def sees(self, text, selector="body"):
        expect(self.page.locator(selector)).to_contain_text(text, use_inner_text=True)

    def count(self):
        self.settle()
        return int(self.page.inner_text("#count"))

    def download(self, kind):
        self.press("Download")
        with self.page.expect_download() as started:
            self.page.click(f"#downloads [value={kind}]")
        return started.value.path()

    def results(self):
        return json.loads(self.download("json").read_text())

    def detections(self):
        return self.results()[0]["detections"]

    def rows(self, kind):
        with self.download(kind).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def code(self, language):
        """What the Copy button puts on the clipboard."""
        self.settle()
        for button in ("Copy as code", language, "Copy", "Close"):
            self.press(button)
        return self.page.evaluate("navigator.clipboard.readText()")

    def fields(self):
        """Those of the call behind what is on show."""
        lines = self.code("Python").partition("result = ")[2].splitlines()[2:-2]
        return eval(f"dict({''.join(lines)})")

    def examples(self):
        return self.fields().get("examples", [])


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: while Playwright is open, no other test can start an event loop."""
    with sync_playwright() as playwright, chromium.launch(playwright) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Every visit also proves that the page raises nothing, breaks no policy and calls no other address."""
    visits = []

    def start(server, *, beside=None, **options):
        """In a fresh profile, or in another tab `beside` a visitor."""
        options = {"viewport": {"width": 1100, "height": 720}, "reduced_motion": "reduce"} | options
        context = beside.page.context if beside else browser.new_context(permissions=["clipboard-read"], **options)
        visitor, url = Visitor(context.new_page()), str(server.http.base_url.join("/"))
        visits.append((visitor, url))
        visitor.page.goto(url)
        expect(visitor.page.locator("#welcome")).not_to_have_attribute("aria-busy", "true")
        return visitor

    yield start
    for visitor, _ in visits:
        visitor.page.context.close()
    for visitor, url in visits:
        assert visitor.faults == []
        assert all(each.removeprefix("blob:").startswith(url) for each in visitor.urls)


@pytest.fixture
def user(visit, server):
    return visit(server)


class Sets:
    """The service's prompt sets, as another program sees them."""

    def __init__(self, server):
        self.http = server.http

    def path(self, name):
        return f"/v1/prompt-sets/{quote(name, safe='')}"

    def get(self, name):
        return self.http.get(self.path(name)).json()

    def labels(self, name):
        return [example["label"] for example in self.get(name)["examples"]]

    def put(self, name, *examples, more_images=()):
        body = {"images": [{"image": encoded(picture("coins")), "examples": examples}, *more_images]}
        self.http.put(self.path(name), json=body).raise_for_status()

    def delete(self, name):
        self.http.delete(self.path(name)).raise_for_status()

    def names(self):
        return {each["name"] for each in self.http.get("/v1/prompt-sets").json()["prompt_sets"]}


@pytest.fixture
def sets(server):
    """None at first: the page asks before it replaces a set, and other files' tests leave theirs on the server."""
    sets = Sets(server)
    for name in sets.names():
        sets.delete(name)
    yield sets
    for name in sets.names():
        sets.delete(name)
