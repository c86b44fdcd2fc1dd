"""The ML backend, against a small mock of Label Studio. benchmarks/label_studio.py drives the real one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import COIN, picture, running_server, saved, wait_until
from most_coins import MOST_COINS, are_the_coins
from PIL import Image, ImageOps

from lookalike.service.settings import Settings

KEY, TOKEN = "secret", "a.personal.token"
INTERFACE = """<View><Image name="img" value="$photo"/>
<RectangleLabels name="boxes" toName="img"><Label value="Coin" alias="coin"/></RectangleLabels></View>"""
UPLOAD, LOCAL, BLANK = "/data/upload/1/0a1b2c3d-a.png", "/data/local-files/?d=my%20images/b.png", "/data/upload/1/c.png"
FILES = {
    UPLOAD: saved(picture("coins")),
    LOCAL: saved(ImageOps.mirror(picture("coins"))),
    BLANK: saved(Image.new("L", (64, 48), 255)),
    "/api/projects/1/export?exportType=JSON&download_resources=false": json.dumps(
        [{"data": {"photo": BLANK}, "annotations": [{"result": []}]}]
    ).encode(),
}
DRAWN = {
    "id": "drawn",
    "to_name": "img",
    "value": {"x": 131 / 3.84, "y": 28 / 3.03, "width": 12.5, "height": 46 / 3.03, "rectanglelabels": ["coin"]},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        assert (self.path, sent) == ("/api/token/refresh/", {"refresh": TOKEN})
        self.answer(200, json.dumps({"access": self.server.access}).encode())

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.headers["authorization"] != f"Bearer {self.server.access}":
            self.answer(401)
        elif self.path in FILES:
            self.answer(200, FILES[self.path])
        else:
            self.answer(302 if "moved" in self.path else 404)

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("location", UPLOAD)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def studio():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.asked, mock.access, mock.url = [], "first", f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture(scope="module")
def backend(studio, tmp_path_factory, cache_dir):
    flags = "--threads", "1", "--label-studio-url", studio.url
    env = {"LOOKALIKE_API_KEY": KEY, "LOOKALIKE_LABEL_STUDIO_TOKEN": TOKEN}
    with running_server(tmp_path_factory.mktemp("backend"), cache_dir, *flags, env=env) as started:
        started.http.headers["authorization"] = f"Bearer {KEY}"
        examples = {"examples": json.dumps([COIN])}
        started.http.put("/v1/prompt-sets/coins", files={"image": FILES[UPLOAD]}, data=examples).raise_for_status()
        yield started


def predict(backend, name, *images, context=None, **task):
    tasks = [{"id": index, "data": {"photo": image}, **task} for index, image in enumerate(images)]
    body = {"tasks": tasks, "project": "1.17", "label_config": INTERFACE, "params": {"context": context}}
    return backend.http.post(f"/label-studio/{name}/predict", json=body)


def boxes(prediction):
    assert {(each["from_name"], each["to_name"]) for each in prediction["result"]} == {("boxes", "img")}
    values = [each["value"] for each in prediction["result"]]
    return [[3.84 * v["x"], 3.03 * v["y"], 3.84 * (v["x"] + v["width"]), 3.03 * (v["y"] + v["height"])] for v in values]


def test_the_key_is_the_password_here_and_nowhere_else(backend):
    def status(path, password):
        return backend.http.get(path, auth=("any", password)).status_code

    health = "/label-studio/coins/health"
    assert [status(health, KEY), status(health, "wrong"), status("/v1/prompt-sets", KEY)] == [200, 401, 401]


def test_setup_checks_the_interface(backend):
    def setup(interface):
        return backend.http.post("/label-studio/coins/setup", json={"schema": interface, "extra_params": None}).json()

    assert setup(INTERFACE) == {"model_version": "coins v1"}
    assert "none of the set's classes" in setup(INTERFACE.replace('"coin"', '"cat"'))["detail"]
    assert "<RectangleLabels>" in setup("<View/>")["detail"] and "not valid XML" in setup("<")["detail"]
    assert "must list its labels" in setup(INTERFACE.replace("<Label ", "<Header "))["detail"]


def test_a_bad_task_fails_alone_and_an_expired_token_is_renewed(backend, studio):
    first, missing = predict(backend, "coins", UPLOAD, "/data/upload/1/gone.png").json()["results"]
    assert are_the_coins(boxes(first)) and missing == []
    studio.access = "second"
    assert predict(backend, "coins", *[studio.url + UPLOAD] * 9).json()["results"] == [first], "so it asks one by one"


def test_only_label_studios_own_files_are_fetched(backend, studio):
    studio.asked.clear()
    for path in ("/api/projects", "/data/upload/../../api/projects", "/data/upload/%2e%2e%2fapi", "/data/upload/1/.."):
        for address in (path, studio.url + path):
            assert "fetches nothing else" in predict(backend, "coins", address).json()["detail"]
    assert predict(backend, "coins", None).status_code == 422 and studio.asked == []
    assert "answered 302" in predict(backend, "coins", "/data/upload/1/moved.png").json()["detail"]
    assert UPLOAD not in studio.asked


def test_a_drawn_box_finds_the_rest_that_the_draft_lacks(backend):
    [found] = predict(backend, "none yet", UPLOAD, context={"result": [DRAWN]}).json()["results"]
    assert are_the_coins(boxes(found)) and boxes(found)[0] == pytest.approx(COIN["box"], abs=0.01)
    drafts = [{"result": [DRAWN, *found["result"][-5:]]}]
    [rest] = predict(backend, "none yet", UPLOAD, context={"result": [DRAWN]}, drafts=drafts).json()["results"]
    assert boxes(rest) == boxes(found)[:-5]
    drafts = [{"result": [DRAWN, *found["result"][1:6]]}]
    [rest] = predict(backend, "none yet", UPLOAD, context={"result": [DRAWN]}, drafts=drafts).json()["results"]
    ids = [each["id"] for each in (*drafts[0]["result"], *rest["result"])]
    assert len(set(ids)) == len(ids), "Label Studio replaces a region with a suggestion of the same id"


def test_annotations_make_a_set_and_correct_it(backend):
    def send(action, version, **fields):
        event = {"action": action, "project": {"id": 1, "label_config": INTERFACE}, **fields}
        assert backend.http.post("/label-studio/new/webhook", json=event).status_code == 202
        wait_until(lambda: backend.http.get("/v1/prompt-sets/new").json().get("version") == version)
        stored = backend.http.get("/v1/prompt-sets/new").json()
        return sum(each["negative"] for each in stored["examples"]), len(stored["complete_images"])

    assert predict(backend, "new", UPLOAD).json()["results"] == [{"model_version": "new v0", "result": []}]
    [coins] = predict(backend, "coins", UPLOAD).json()["results"]
    assert send("ANNOTATION_CREATED", 1, task={"data": {"photo": UPLOAD}}, annotation=coins) == (0, 1)
    [mirrored] = predict(backend, "new", LOCAL).json()["results"]
    assert len(mirrored["result"]) == MOST_COINS and mirrored["model_version"] == "new v1"
    send("ANNOTATION_CREATED", 1, task={"data": {"photo": BLANK}}, annotation={"was_cancelled": True})
    kept = {"result": mirrored["result"][2:]}
    assert send("ANNOTATION_UPDATED", 2, task={"data": {"photo": LOCAL}}, annotation=kept) == (2, 2)
    assert send("START_TRAINING", 3) == (2, 3)


def test_without_its_settings_there_is_no_backend(server):
    assert "LOOKALIKE_LABEL_STUDIO_URL" in server.http.get("/label-studio/coins/health").json()["detail"]
    with pytest.raises(ValueError, match="needs both"):
        Settings(label_studio_token=TOKEN)
