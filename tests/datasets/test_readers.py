"""One picture and its two boxes, in each format and as different tools lay them out."""

import copy
import json

import numpy as np
import pytest
import spacy
from PIL import Image
from spacy.tokens import Doc

from lookalike.datasets.formats import odvg
from lookalike.datasets.head_nouns import head_noun
from lookalike.datasets.sources import read_labels

PHOTO = "café 1.JPG"
COCO = {
    "images": [{"id": 5, "file_name": PHOTO, "width": 200, "height": 100}],
    "annotations": [
        {"image_id": 5, "category_id": 9, "bbox": [20, 10, 40, 60]},
        {"image_id": 5, "category_id": 3, "bbox": [180, 50, 40, 20]},
    ],
    "categories": [{"id": 3, "name": "no"}, {"id": 9, "name": "écrou"}],
}
YOLO = "1 0.2 0.4 0.2 0.6\n\n0\t1.0 0.6 0.2 0.2 \n"
ODVG = {"filename": PHOTO, "width": 200, "height": 100}
INSTANCES = [
    {"bbox": [20, 10, 60, 70], "label": 1, "category": "écrou"},
    {"bbox": [180, 50, 220, 70], "label": 0, "category": "no"},
]
LIST = {f"images/{PHOTO}": None, "labels/café 1.txt": YOLO, "classes.txt": "no\nécrou\n"}


def write(folder, files):
    """Text is saved as Notepad saves it. None stands for the picture, which lies on its side with an EXIF tag."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            exif = Image.Exif()
            exif[0x0112] = 6
            Image.new("RGB", (100, 200)).save(folder / name, "JPEG", exif=exif)
        else:
            text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
            (folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    return folder


def changed(section, **fields):
    labels = copy.deepcopy(COCO)
    labels[section][0] |= fields
    return labels


LAYOUTS = {
    "plain COCO": {"annotations.JSON": COCO, f"images/{PHOTO}": None, "my run.yaml": "extends: fine-tune"},
    "COCO 2017": {
        "annotations/instances_train2017.json": COCO,
        "annotations/instances_val2017.json": "",
        f"train2017/{PHOTO}": None,
    },
    "CVAT": {"annotations/instances_default.json": COCO, f"images/default/{PHOTO}": None},
    "Roboflow COCO": {"train/_annotations.coco.json": COCO, "valid/_annotations.coco.json": "", f"train/{PHOTO}": None},
    "backslashes": {"result.json": changed("images", file_name=f"images\\{PHOTO}"), f"images/{PHOTO}": None},
    "macOS": {"a.json": changed("images", file_name="cafe\u0301 1.jpg"), f"images/{PHOTO}": None},
    "LVIS v1": {"lvis.json": changed("images", file_name="", coco_url=f"x/val2017/{PHOTO}"), f"val2017/{PHOTO}": None},
    "Ultralytics": {
        "data.yaml": "path: C:\\elsewhere\ntrain: images\\train\nnames:\n  0: no\n  1: écrou\n",
        f"images/train/{PHOTO}": None,
        f"images/train/._{PHOTO}": "",
        "labels/train/café 1.TXT": YOLO,
    },
    "Roboflow YOLO with a polygon": {
        "data.YML": "train: ../train/images\nnames: [no, écrou]",
        f"train/images/{PHOTO}": None,
        "train/labels/café 1.txt": "1 0.1 0.1 0.3 0.1 0.2 0.7\n0 1.0 0.6 0.2 0.2",
    },
    "a list of images": LIST | {"data.yaml": "train: a.txt\nnames: [no, écrou]", "a.txt": f"./images/{PHOTO}\n\n"},
    "Label Studio YOLO": LIST | {"notes.json": {}},
    "labelImg": {PHOTO: None, "café 1.txt": YOLO, "classes.txt": "no\n\nécrou\n\n"},
    "predictions with scores": LIST | {"labels/café 1.txt": "1 0.2 0.4 0.2 0.6 0.91\n0 1.0 0.6 0.2 0.2 0.4"},
    "supervision": LIST | {"data.yaml": "nc: 2\nnames: [no, écrou]"},
    "ODVG": {"od.jsonl": json.dumps(ODVG | {"detection": {"instances": INSTANCES}}) + "\n\n", PHOTO: None},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_upright_clipped_boxes(tmp_path, layout):
    [image] = read_labels(write(tmp_path / "my data", LAYOUTS[layout])).images
    assert (image.width, image.height) == image.pixels().size == (200, 100)
    assert image.labels == ("écrou", "no")
    np.testing.assert_allclose(image.boxes_M4, [[20, 10, 60, 70], [180, 50, 200, 70]], atol=1e-4)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": '{"images": ['}, r"a\.json: Expecting value: line 1"),
        ({"a.json": changed("annotations", bbox=[1, 2, -3, 4])}, r"annotations\[0\]\.bbox\[2\]"),
        ({"a.json": changed("annotations", image_id=6)}, r"annotations\[0\] has image_id 6"),
        ({"a.json": changed("categories", id=9)}, "2 categories have the id 9.*has category_id 3"),
        ({"a.json": COCO}, "café 1.JPG is missing"),
        ({"a.json": COCO, PHOTO: "<html>"}, "café 1.JPG: not an image"),
        ({"a.json": changed("images", width=100, height=200), PHOTO: None}, "200 x 100 when upright"),
        ({"a.json": COCO, "b.json": COCO}, r"several label files \(a.json, b.json\)"),
        (LIST | {"a.json": COCO}, r"several label files \(classes.txt, a.json\)"),
        (LAYOUTS["supervision"] | {"a.json": COCO}, r"several label files \(data.yaml, a.json\)"),
        ({"classes.txt": "no", "labels/a.txt": YOLO}, "has no images"),
        (
            {"a.json": COCO | {"annotations": [{"image_id": 5, "category_id": 9, "bbox": [0.1] * 4}]}, PHOTO: None},
            "a pixel",
        ),
        ({PHOTO: None}, "holds no labels"),
        (LIST | {"labels/café 1.txt": "\n2 0.5 0.5 0.1 0.1"}, r"1\.txt, line 2: class 2 has no name"),
        (LIST | {"labels/café 1.txt": "0 40 40 20 60"}, "line 1: coordinates must be fractions"),
        (LIST | {"labels/café 1.txt": "0 0.5 0.5 0.1"}, "line 1: .* found 4 numbers"),
        (LIST | {"labels/café 1.txt": "0 0,5 0,5 0,1 0,1"}, "line 1: .*'0,5'"),
        (LIST | {"labels/café 1.txt": ""}, "gives no boxes"),
        (LIST | {"labels/lost.txt": YOLO}, r"the image for .*lost\.txt is missing"),
        ({"data.yaml": "train: nowhere\nnames: [a]"}, "there is no nowhere"),
        ({"a.jsonl": "\n" + json.dumps(ODVG)}, r"a\.jsonl: line 2: it has neither"),
    ],
)
def test_a_broken_file_or_a_missing_image_is_named(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        read_labels(write(tmp_path, files))


@pytest.mark.parametrize("there", ["C:\\Users\\me\\", "../../label-studio/media/upload/1/"])
def test_paths_of_another_machine_are_found_in_a_named_folder(tmp_path, there):
    write(tmp_path, {"a.json": changed("images", file_name=there + PHOTO), f"mine/{PHOTO}": None})
    assert read_labels(tmp_path / "a.json", images_dir=tmp_path / "mine").images[0].path == tmp_path / "mine" / PHOTO


def test_crowds_are_kept_apart_and_empty_boxes_are_counted(tmp_path):
    labels = changed("annotations", iscrowd=1)
    labels["annotations"].append({"image_id": 5, "category_id": 3, "bbox": [300, 0, 10, 10]})
    labelled = read_labels(write(tmp_path, {"a.json": labels, PHOTO: None}))
    assert (labelled.images[0].labels, labelled.images[0].crowds) == (("no",), (("écrou", (20, 10, 60, 70)),))
    assert labelled.skipped_boxes == 1


def test_an_odvg_label_map_names_the_classes(tmp_path):
    write(tmp_path, LAYOUTS["ODVG"] | {"map.json": {"0": "bolt", "1": "nut", "2": "washer"}})
    labelled = read_labels(tmp_path / "od.jsonl", label_map=tmp_path / "map.json")
    assert (labelled.images[0].labels, labelled.classes) == (("nut", "bolt"), ["bolt", "nut", "washer"])


def test_grounding_boxes_take_the_head_noun_of_their_phrase(tmp_path, monkeypatch):
    nouns = {"three red cars": "car", "it": "", "a dog": "dog"}  # spaCy's English model is not on PyPI
    monkeypatch.setattr(odvg, "head_nouns", lambda phrases: {phrase: nouns[phrase] for phrase in phrases})
    box = [1, 2, 30, 40]
    regions = [{"bbox": [box, box], "phrase": "three red cars"}, {"bbox": box, "phrase": "it"}]
    regions.append({"bbox": box, "phrase": ["a", "dog"]})
    labelled = read_labels(write(tmp_path, {"g.jsonl": ODVG | {"grounding": {"regions": regions}}, PHOTO: None}))
    assert (labelled.kind, labelled.images[0].labels) == ("grounding", ("car", "car", "dog"))


@pytest.mark.parametrize(
    ("parse", "head"),
    [
        ("three/NUM/nummod red/ADJ/amod Cars/NOUN/ROOT", "car"),
        ("tennis/NOUN/compound balls/NOUN/ROOT in/ADP/prep bags/NOUN/pobj", "ball"),
        ("dog/NOUN/compound bowl/NOUN/dep shining/VERB/ROOT", "bowl"),
        ("very/ADV/advmod blue/ADJ/ROOT", "blue"),
        ("someone/PRON/ROOT", ""),
    ],
)
def test_the_head_noun_rule(parse, head):
    words, pos, deps = map(list, zip(*(token.split("/") for token in parse.split()), strict=True))
    lemmas = [word.removesuffix("s") for word in words]
    assert head_noun(Doc(spacy.vocab.Vocab(), words, pos=pos, deps=deps, heads=[0] * len(words), lemmas=lemmas)) == head
