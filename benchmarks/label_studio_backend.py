"""Each thing that Label Studio asks of a model, asked by a real one. Prints a line for each, or stops at a failure."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
from load_setup import picture, running_server, saved, scratch
from PIL import ImageOps
from real_label_studio import LOCAL_MODEL, call, label_studio, new_project, parser_of, tasks_of

from lookalike import Client
from lookalike.datasets.sources import read_labels

KEY, COIN = "trial-key", {"label": "coin", "box": [131, 28, 179, 74]}


def check(what: str, holds: object) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")
    print("ok:", what, flush=True)


def reaches(client: Client, version: int) -> bool:
    deadline = time.monotonic() + 180
    while client.get_prompt_set("coins").version < version and time.monotonic() < deadline:
        time.sleep(0.5)
    return client.get_prompt_set("coins").version == version


def trial(http: httpx.Client, client: Client, url: str, folder: Path) -> None:
    project = new_project(http, folder / "labelled")
    upload = {"file": ("my coins.png", saved(ImageOps.flip(picture("coins"))))}
    call(http, "POST", f"/api/projects/{project}/import", files=upload)
    first, *_, uploaded = tasks = tasks_of(http, project)
    check("the tasks import with their predictions", len(first["predictions"][0]["result"]) >= 20)

    login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "any", "basic_auth_pass": KEY}
    fields = {"project": project, "url": f"{url}/label-studio/coins", "title": "Lookalike", "is_interactive": True}
    model = call(http, "POST", "/api/ml/", fields | login)
    check("it connects with the key as its password", model["state"] == "CO")

    chosen = {"selectedItems": {"all": True, "excluded": []}}
    call(http, "POST", "/api/dm/actions/", chosen, params={"id": "retrieve_tasks_predictions", "project": project})
    found = [[x for x in task["predictions"] if x["model_version"] == "coins v1"] for task in tasks_of(http, project)]
    check(
        f"all {len(tasks)} tasks, local or uploaded, get predictions",
        all(x and len(x[0]["result"]) >= 15 for x in found),
    )

    regions = found[-1][0]["result"]
    context = {"task": uploaded["id"], "context": {"result": regions[:1]}}
    suggested = call(http, "POST", f"/api/ml/{model['id']}/interactive-annotating", context)
    check("a drawn box brings suggestions", len(suggested["data"]["result"]) >= 15)

    call(http, "POST", f"/api/tasks/{first['id']}/annotations/", {"result": found[0][0]["result"]})
    call(http, "POST", f"/api/ml/{model['id']}/train", {})
    check("Start Training learns what the webhook, which has no key yet, could not teach", reaches(client, 2))

    [webhook] = call(http, "GET", "/api/webhooks/", params={"project": project})
    call(http, "PATCH", f"/api/webhooks/{webhook['id']}/", {"headers": {"Authorization": f"Bearer {KEY}"}})
    call(http, "POST", f"/api/tasks/{uploaded['id']}/annotations/", {"result": regions[2:]})
    check("a submitted annotation is learnt", reaches(client, 3))
    check("its deleted boxes are negatives", sum(x.negative for x in client.get_prompt_set("coins").examples) >= 2)

    for kind in ("JSON", "JSON_MIN"):
        export = call(http, "GET", f"/api/projects/{project}/export", params={"exportType": kind})
        (folder / "export.json").write_text(json.dumps(export))
        images = read_labels(folder / "export.json", images_dir=folder / "photos").images
        counts = sorted(len(image.labels) for image in images if image.reviewed)
        check(f"its {kind} export is read", counts == sorted([len(found[0][0]["result"]), len(regions) - 2]))


def main() -> None:
    given = parser_of(__doc__).parse_args()
    with scratch() as folder, label_studio(given.program, folder, folder / "labelled", **LOCAL_MODEL) as http:
        (folder / "photos").mkdir()
        for index in range(9):  # more than the service answers at once
            ImageOps.mirror(picture("coins")).save(folder / f"photos/été {index}.png")
        token = call(http, "POST", "/api/token/")["token"]
        env = {"LOOKALIKE_API_KEY": KEY, "LOOKALIKE_LABEL_STUDIO_TOKEN": token}
        flags = "--label-studio-url", str(http.base_url), *(["--threads", given.threads] if given.threads else [])
        with running_server(folder, given.cache_dir.resolve(), *flags, env=env) as server:
            url = str(server.http.base_url).rstrip("/")
            with Client(url, api_key=KEY) as client:
                client.put_prompt_set("coins", [{"image": picture("coins"), "examples": [COIN]}])
                label = "label", "photos", "--prompt-set", "coins", "--output", "labelled", "--format", "label-studio"
                command = [sys.executable, "-m", "lookalike", *label, "--server", url]
                subprocess.run(command, check=True, cwd=folder, env=os.environ | env)
                ImageOps.flip(picture("coins")).save(folder / "photos/my coins.png")
                try:
                    trial(http, client, url, folder)
                except SystemExit:
                    print(server.log.read_text()[-3000:], (folder / "label-studio.log").read_text()[-3000:])
                    raise


if __name__ == "__main__":
    main()
