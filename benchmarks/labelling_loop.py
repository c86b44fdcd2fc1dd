"""The whole job, by its commands: label a folder, review a few photos in a real Label Studio, update, label again.

The set starts with the first box of each class. The review takes the first tasks, and submits their true boxes. A fix
deletes a false box or draws a missed one, so a wrong label takes two. Only photos that the set never held are scored.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from load_setup import scratch, serving
from real_label_studio import call, label_studio, new_project, parser_of, tasks_of
from review_order import first_examples
from simulated_user import Mistakes, print_row

from lookalike import Client
from lookalike.datasets.labels import LabelledImage
from lookalike.datasets.sources import read_labels
from lookalike.service.api.label_studio.regions import Control, prediction
from lookalike.service.schema.messages import Detection, DetectResponse
from lookalike.training.evaluation.served import boxes_of, in_file_pixels


def as_detections(image: LabelledImage) -> list[Detection]:
    return [Detection(label=x, score=1, box=box) for x, box in zip(image.labels, image.boxes_M4.tolist(), strict=True)]


def true_regions(image: LabelledImage) -> object:
    result = DetectResponse.model_construct(width=image.width, height=image.height, detections=as_detections(image))
    return prediction(result, Control(), "")["result"]


def print_fixes(name: str, labelled: list[LabelledImage], truth: dict[str, LabelledImage]) -> None:
    false = missed = right_photos = 0
    for image in (image for image in labelled if image.path.name in truth):
        true, found = truth[image.path.name], as_detections(image)
        mistakes = [
            Mistakes.of([each for each in found if each.label == label], boxes_of(true, label))
            for label in {*true.labels, *image.labels}
        ]
        false += sum(len(each.false_N4) for each in mistakes)
        missed += sum(len(each.missed_M4) for each in mistakes)
        right_photos += not any(each.count for each in mistakes)
    print_row(name, [str(count) for count in (false, missed, false + missed, right_photos)])


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("labels", type=Path, help="a labelled folder or file")
    parser.add_argument("--reviews", type=int, default=20)
    given = parser.parse_args()
    truth = {image.path.name: image for image in in_file_pixels(read_labels(given.labels, decode=False).images)}
    with scratch() as folder, serving(given, folder, "--feature-cache-bytes", str(3 * 2**30)) as server:
        url, out = str(server.http.base_url), folder / "labelled"

        def lookalike(*arguments: object) -> None:
            subprocess.run([sys.executable, "-m", "lookalike", *map(str, arguments), "--server", url], check=True)

        def label() -> list[LabelledImage]:
            lookalike("label", folder / "photos", "--prompt-set", "trial", "--output", out, "--format", "label-studio")
            return list(read_labels(out, decode=False).images)

        (folder / "photos").mkdir()
        for image in truth.values():
            shutil.copy(image.path, folder / "photos")
        with Client(url) as client:
            client.put_prompt_set("trial", start := first_examples(list(truth.values())))
        with label_studio(given.program, folder, out) as http:
            before, project = label(), new_project(http, out)
            for task in tasks_of(http, project)[: given.reviews]:
                regions = true_regions(truth.pop(Path(unquote(task["data"]["image"])).name))
                annotation = {"result": regions, "parent_prediction": task["predictions"][0]["id"]}
                call(http, "POST", f"/api/tasks/{task['id']}/annotations/", annotation)
            export = http.get(f"/api/projects/{project}/export", params={"exportType": "JSON"}).raise_for_status()
            (folder / "export.json").write_bytes(export.content)
        lookalike("prompts", "review", "trial", folder / "export.json", "--images", out / "images")
        after = label()
    for image in start:
        truth.pop(Path(str(image["image"])).name, None)
    print(f"{len(truth)} photos with {sum(len(image.labels) for image in truth.values())} objects")
    print_row("", ["False", "Missed", "To fix", "Photos with none"], header=True)
    print_fixes("Before", before, truth)
    print_fixes("After", after, truth)


if __name__ == "__main__":
    main()
