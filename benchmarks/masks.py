"""python benchmarks/masks.py ANNOTATIONS IMAGES --reference FILE

Masks against the float32 model in transformers: mean IoU with people's masks, given their boxes, and CPU seconds on one
thread from a photo's bytes to its masks. ANNOTATIONS is a COCO file with masks.
"""

import argparse
import io
import json
import time
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from lookalike import Client

CHOSEN_ON = 10
"""So many photos were used to choose how many cells the decoder attends to."""
SIZES = {"all": (0, np.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}


def in_transformers():
    import torch
    from transformers import Sam2Model, Sam2Processor

    torch.set_num_threads(1)
    name = "facebook/sam2.1-hiera-tiny"
    model, processor = Sam2Model.from_pretrained(name).eval(), Sam2Processor.from_pretrained(name)

    @torch.inference_mode()
    def segment(file, boxes):
        inputs = processor(Image.open(io.BytesIO(file)).convert("RGB"), input_boxes=[boxes], return_tensors="pt")
        logits = model(**inputs, multimask_output=False).pred_masks
        (masks,) = processor.post_process_masks(logits, inputs["original_sizes"])
        return [coco_mask.encode(np.asfortranarray(mask[0].numpy())) for mask in masks]

    return segment


def measure(segment, coco, folder, ids):
    """A row for each photo."""
    for image in coco.loadImgs(ids):
        objects = coco.loadAnns(coco.getAnnIds(image["id"], iscrowd=False))
        boxes = [[x, y, x + width, y + height] for x, y, width, height in (each["bbox"] for each in objects)]
        file, start = (folder / image["file_name"]).read_bytes(), time.process_time()
        masks = segment(file, boxes)
        seconds = time.process_time() - start
        ious = coco_mask.iou(masks, [coco.annToRLE(each) for each in objects], [0] * len(objects)).diagonal()
        yield {"id": image["id"], "seconds": seconds, "ious": ious.tolist(), "areas": [o["area"] for o in objects]}


def click(client, coco, folder, image_id):
    """The IoU of the box that a click in the photo's first object becomes, before and after the page fits it."""
    target = coco.loadAnns(coco.getAnnIds(image_id, iscrowd=False))[0]
    inside = np.argwhere(coco.annToMask(target))[:, ::-1] + 0.5
    point = inside[np.linalg.norm(inside - inside.mean(0), axis=1).argmin()]
    file = folder / coco.imgs[image_id]["file_name"]
    (loose,) = client.detect(file, clicks=[{"point": point}], region=[*point - 1, *point + 1]).click_boxes
    points = np.concatenate(client.segment(file, [loose]).segments[0].polygons or [np.reshape(loose, (2, 2))])
    tight = [*points.min(0), *points.max(0)] if all((points.min(0) <= point) & (point <= points.max(0))) else loose
    boxes = [[x1, y1, x2 - x1, y2 - y1] for x1, y1, x2, y2 in (loose, tight)]
    return coco_mask.iou(np.array(boxes), np.array([target["bbox"]]), [0])[:, 0]


def report(name, rows):
    ious, areas = (np.concatenate([row[key] for row in rows]) for key in ("ious", "areas"))
    means = (f"{size} {ious[(low <= areas) & (areas < high)].mean():.3f}" for size, (low, high) in SIZES.items())
    seconds = np.mean([row["seconds"] for row in rows])
    print(f"{name}: {len(rows)} photos, {len(ious)} masks; IoU {', '.join(means)}; {seconds:.2f} s a photo")
    return seconds


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("annotations", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--reference", type=Path, required=True, help="keeps transformers' rows, which are slow")
    options = parser.parse_args()
    coco = COCO(options.annotations)
    ids = sorted({each["image_id"] for each in coco.anns.values() if not each["iscrowd"]})

    with Client(settings={"threads": 1}) as client:

        def segment(file, boxes):
            return [each.mask.model_dump() for each in client.segment(file, boxes).segments]

        client.segment(Image.new("RGB", (64, 64)), [[8, 8, 56, 56]])  # loads the model
        rows, clicks = [], []
        for row in measure(segment, coco, options.images, ids):
            rows.append(row)
            clicks.append(click(client, coco, options.images, row["id"]))
    ours = report("lookalike", rows)
    report(f"but for the first {CHOSEN_ON}", rows[CHOSEN_ON:])
    loose, tight = np.mean(clicks, 0)
    print(f"{len(clicks)} clicks: box IoU {loose:.3f}, and {tight:.3f} once fitted to the outline", flush=True)

    if not options.reference.exists():
        options.reference.write_text(json.dumps(list(measure(in_transformers(), coco, options.images, ids))))
    theirs = report("transformers", rows := json.loads(options.reference.read_text()))
    report(f"but for the first {CHOSEN_ON}", rows[CHOSEN_ON:])
    print(f"{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
