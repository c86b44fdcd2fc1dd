import csv
import json

import chromium
import pytest
from harness import picture, saved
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

    def rename(self, label):
        self.page.locator("#classes [aria-current=true]").get_by_label("Class name").fill(label)
        self.keys("Enter")

    def add_class(self, label):
        self.page.get_by_label("New class").fill(label)
        self.keys("Enter")

    def save_as(self, name):
        self.press("Save as a set")
        self.page.get_by_label("Name", exact=True).fill(name)
        self.keys("Enter")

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
        lines = self.code("Python").splitlines()[5:-2]
        return eval(f"dict({''.join(lines)})")


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: while Playwright is open, no other test can start an event loop."""
    with sync_playwright() as playwright, chromium.launch(playwright) as launched:
        yield launched


def new_visitor(browser, **options):
    return Visitor(browser.new_page(permissions=["clipboard-read"], reduced_motion="reduce", **options))


@pytest.fixture(scope="module")
def at_a_desk(browser):
    """Loading the page again is far quicker than opening a new window, and the page stores nothing."""
    return new_visitor(browser, viewport={"width": 1100, "height": 720})


@pytest.fixture
def visit(browser, at_a_desk):
    """Every visit also proves that the page raises nothing, breaks no policy and calls no other address."""
    visits = []

    def start(server, **options):
        visitor, url = new_visitor(browser, **options) if options else at_a_desk, str(server.http.base_url.join("/"))
        visitor.page.unroute_all()
        visitor.urls.clear()
        visitor.faults.clear()
        visitor.page.goto(url)
        visits.append((visitor, url))
        return visitor

    yield start
    for visitor, url in visits:
        assert visitor.faults == []
        assert all(each.removeprefix("blob:").startswith(url) for each in visitor.urls)


@pytest.fixture
def user(visit, server):
    return visit(server)
