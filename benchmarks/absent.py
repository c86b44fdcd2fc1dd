"""How often a running service stays silent about an object that is not in the picture.

    python benchmarks/absent.py URL IMAGE_FOLDER LABELS...

Each LABELS is a COCO file, with its pictures in images/ beside it, of things that IMAGE_FOLDER does not show. It
becomes a prompt set, which is then applied at the default threshold to the first images of the folder.
"""

import argparse
import base64
from pathlib import Path

import httpx

from lookalike.datasets.sources import read_labels

SHOTS, BOXES_PER_CLASS = 16, 4


def encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def register(client: httpx.Client, labels: Path) -> str:
    images = []
    for image in [image for image in read_labels(labels, decode=False).images if image.labels][:SHOTS]:
        boxes = list(zip(image.labels, image.boxes_M4.tolist(), strict=True))
        first = [
            pair for name in image.classes for pair in [pair for pair in boxes if pair[0] == name][:BOXES_PER_CLASS]
        ]
        images.append({"image": encoded(image.path), "examples": [{"label": name, "box": box} for name, box in first]})
    name = f"absent-{labels.parent.name}"
    client.put(f"/v1/prompt-sets/{name}", json={"images": images}).raise_for_status()
    return name


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("url")
    parser.add_argument("images", type=Path)
    parser.add_argument("labels", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=100)
    arguments = parser.parse_args()
    files = sorted(arguments.images.iterdir())[: arguments.count]
    with httpx.Client(base_url=arguments.url, timeout=300, trust_env=False) as client:
        silent = {register(client, labels): 0 for labels in arguments.labels}
        for file in files:
            for name in silent:
                reply = client.post("/v1/detect", json={"image": encoded(file), "prompt_set": name})
                silent[name] += not reply.raise_for_status().json()["detections"]
        for name, count in silent.items():
            client.delete(f"/v1/prompt-sets/{name}").raise_for_status()
            print(f"{name}: no detection on {count} of {len(files)} images")


if __name__ == "__main__":
    main()
