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
SHAPES = [
    {"label": "écrou", "points": [[60, 70], [20, 10]], "shape_type": "rectangle"},
    {"label": "no", "points": [[190, 60], [196, 68]], "shape_type": "circle"},
]
LABELME = {"shapes": SHAPES, "imagePath": PHOTO, "imageData": None, "imageWidth": 200, "imageHeight": 100}
VOC_OBJECT = (
    "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>{}</object>"
)
TURNED = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
VOC_OBJECTS = VOC_OBJECT.format("écrou", 10, 20, 70, 60, TURNED) + VOC_OBJECT.format("no", 180, 50, 200, 70, "")
VOC = f"<annotation>{VOC_OBJECTS}</annotation>"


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
    "strays of Jupyter and Synology": LIST
    | {"images/.ipynb_checkpoints/a.jpg": None, "images/@eaDir/a.jpg": None, "labels/.ipynb_checkpoints/b.txt": YOLO},
    "corners as drawn": {
        "café 1.xml": VOC.replace(
            VOC_OBJECT.format("no", 180, 50, 200, 70, ""), VOC_OBJECT.format("no", 200, 70, 180, 50, "")
        ),
        PHOTO: None,
    },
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
    "a blank line that holds an id": LIST | {"classes.txt": "no\n\nécrou", "labels/café 1.txt": "2" + YOLO[1:]},
    "a line separator in a name": LIST | {"classes.txt": "no\u2028\nécrou\nother"},
    "polygons with scores": LIST | {"labels/café 1.txt": "1 .1 .1 .3 .1 .2 .7 .91\n0 .9 .5 1 .5 1 .7 .9 .7 .4"},
    "tracks": LIST | {"labels/café 1.txt": "1 0.2 0.4 0.2 0.6 0.91 1\n0 1.0 0.6 0.2 0.2 0.4"},
    "tracked polygons": LIST | {"labels/café 1.txt": "1 .1 .1 .3 .1 .2 .7 .91 1\n0 .9 .5 1 .5 1 .7 .4 27"},
    "CVAT's Ultralytics": {
        "data.yaml": "names: {0: no, 1: écrou}\npath: .\nTrain: Train.txt",
        "Train.txt": f"data/images/Train/{PHOTO}",
        f"images/Train/{PHOTO}": None,
        "labels/Train/café 1.txt": YOLO,
    },
    "val alone": LIST | {"data.yaml": "train:\nval: ./images/\ntrain_share: 0\nnames: [no, écrou]"},
    "CVAT's mask": {"a.json": changed("annotations", iscrowd=1, attributes={"occluded": False}), PHOTO: None},
    "CVAT's turned box": {
        "a.json": changed("annotations", bbox=[10, 20, 60, 40], attributes={"occluded": False, "rotation": 270.0}),
        PHOTO: None,
    },
    "another tool's attributes": {"a.json": changed("annotations", attributes=["red"]), PHOTO: None},
    "COCO with no sizes": {"a.json": changed("images", width=0, height=None), "other.json": {}, PHOTO: None},
    "CVAT's VOC": {"Annotations/café 1.xml": VOC, f"JPEGImages/{PHOTO}": None, "ImageSets/Main/default.txt": "café 1"},
    "LabelMe": {"café 1.json": LABELME, PHOTO: None, "classes.txt": "no", "other.json": {}},
    "LabelMe with parts": {
        "labels/a.json": {
            "imagePath": f"..\\photos\\{PHOTO}",
            "shapes": [
                {"label": "écrou", "points": [[20, 10], [30, 10], [30, 20]], "group_id": 0},
                {"label": "no", "points": [[1, 1], [50, 50]], "shape_type": "line"},
                {"label": "écrou", "points": [[50, 60], [60, 60], [60, 70]], "group_id": 0},
                SHAPES[1] | {"group_id": 0},
            ],
        },
        f"photos/{PHOTO}": None,
    },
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
        ({"a.json": '{"images": ['}, r"a\.json is not valid JSON: it ends too soon"),
        ({"a.json": changed("categories", name=" ")}, r"annotations\[1\] has category_id 3, whose name is empty"),
        ({"a.json": ""}, r"a\.json is not valid JSON: it is empty"),
        ({"a.json": "{\n'images': []}"}, r"a\.json is not valid JSON: .* double quotes at line 2, column 1, before"),
        ({"a.jsonl": '\n{"filename" 1}'}, r"a\.jsonl: line 2 is not valid JSON: .* at column 13"),
        ({"a.json": "[" * 500_000}, r"a\.json is nested too deeply"),
        (
            {"data.yaml": "names: [a]\nx: &x [a, b]\ntrain: [*x, *x]"},
            r"data\.yaml: train\[0\]: Input should be a valid str",
        ),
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
        (
            LIST | {"classes.txt": "\nno\nécrou", "labels/café 1.txt": "1 .5 .5 .1 .1"},
            "line 1 is blank, so class 1 may be 'no' or 'écrou'",
        ),
        ({"a.xml": VOC}, "a.jpg is missing"),
        ({"data.yaml": "train: a.txt\nnames: [a]", "a.TXT": ""}, r"(?i)a\.txt lists no image"),
        ({"a.json": LABELME}, "café 1.JPG is missing"),
        ({"a.json": LABELME | {"shapes": [{"label": "a"}]}}, r"a\.json: shapes\[0\]\.points"),
        ({"a.json": LABELME, "b.json": COCO}, "several label files"),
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


def test_a_link_to_its_own_folder_repeats_no_image_and_jfif_is_an_image(tmp_path):
    write(tmp_path, {"images/a.jfif": None, "labels/a.txt": YOLO, "classes.txt": LIST["classes.txt"]})
    (tmp_path / "images" / "again").symlink_to(".")
    assert [image.path.name for image in read_labels(tmp_path).images] == ["a.jfif"]


def test_a_turned_box_becomes_the_upright_box_round_it(tmp_path):
    labels = changed("annotations", bbox=[50, 40, 40, 10], attributes={"occluded": False, "rotation": 30})
    box = read_labels(write(tmp_path, {"a.json": labels, PHOTO: None})).images[0].boxes_M4[0]
    np.testing.assert_allclose(box, [50.18, 30.67, 89.82, 59.33], atol=0.01)


def test_an_object_with_only_a_point_is_not_taken_for_background(tmp_path):
    shapes = [*SHAPES, {"label": "bolt", "points": [[5, 5]], "shape_type": "point"}]
    labelled = read_labels(write(tmp_path, {"a.json": LABELME | {"shapes": shapes}, PHOTO: None}))
    assert labelled.images[0].partly_labelled == {"bolt"} and labelled.skipped_boxes == 1


def test_a_polygon_that_ends_on_the_edge_is_no_track(tmp_path):
    labelled = read_labels(write(tmp_path, LIST | {"labels/café 1.txt": "0 .1 .1 .3 .1 .2 1\n0 .1 .1 .3 .1 .2 .7"}))
    np.testing.assert_allclose(labelled.images[0].boxes_M4, [[20, 10, 60, 100], [20, 10, 60, 70]], atol=1e-4)


def yolo_pairs(images, labels):
    names = {"train": "a", "valid": "b"}
    return {f"{images.format(subset)}/{name}.jpg": None for subset, name in names.items()} | {
        f"{labels.format(subset)}/{name}.txt": YOLO for subset, name in names.items()
    }


SUBSETS = {
    "CVAT's YOLO 1.1": yolo_pairs("obj_{}_data", "obj_{}_data")
    | {
        "obj.names": "no\nécrou",
        "obj.data": "classes = 2\ntrain = data/train.txt\nvalid = data/valid.txt\nnames = data/obj.names",
        "train.txt": "data/obj_train_data/a.jpg",
        "valid.txt": "data/obj_valid_data/b.jpg",
    },
    "folders in images/": yolo_pairs("images/{}", "labels/{}") | {"classes.txt": "no\nécrou"},
    "images/ in folders": yolo_pairs("{}/images", "{}/labels") | {"classes.txt": "no\nécrou"},
    "data.yaml": yolo_pairs("images/{}", "labels/{}")
    | {"data.yaml": "train: images/train\nval: images/valid\nnames: [a, b]"},
    "VOC": {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\n", "ImageSets/Main/no_train.txt": "b 1"}
    | {"Annotations/a.xml": VOC, "Annotations/b.xml": VOC, "JPEGImages/a.jpg": None, "JPEGImages/b.jpg": None},
    "LabelMe": {f"{stem}.json": LABELME | {"imagePath": "renamed.jpg"} for stem in ("train/a", "val/b")}
    | {"train/a.jpg": None, "val/b.jpg": None},
}


@pytest.mark.parametrize("layout", SUBSETS)
@pytest.mark.parametrize("with_images", [True, False])
def test_subsets_are_kept_apart(tmp_path, layout, with_images):
    files = {name: content for name, content in SUBSETS[layout].items() if with_images or content}
    mine = None if with_images else write(tmp_path / "mine", dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "other.jpg"]))
    if layout == "LabelMe" and mine:
        files = {name: content | {"imagePath": f"{name[:-5]}.jpg"} for name, content in files.items()}
    write(tmp_path / "export", files)
    for split, name in (("train", "a.jpg"), ("test", "b.jpg")):
        [image] = read_labels(tmp_path / "export", split, mine).images
        assert (image.path.name, len(image.labels)) == (name, 2)


@pytest.mark.parametrize("stem", ["café 1", "0a1b2c3d-café_1", "0a1b2c3d__caf%C3%A9%201"])
def test_label_studios_export_without_images_takes_them_from_a_named_folder(tmp_path, stem):
    export = write(tmp_path / "yolo", {f"labels/{stem}.txt": YOLO, "classes.txt": "no\nécrou", "notes.json": {}})
    (export / "images").mkdir()
    coco = write(tmp_path / "coco", {"result.json": changed("images", file_name=f"images/{stem}.JPG")})
    mine = write(tmp_path / "mine", {f"day 1/{PHOTO}": None, "not labelled.jpg": None})
    with pytest.raises(ValueError, match="--images"):
        read_labels(export)
    voc = write(tmp_path / "voc", {f"Annotations/{stem}.xml": VOC})
    for labels in (export, coco, voc):
        [image] = read_labels(labels, images_dir=mine).images
        assert (image.path, image.labels) == (mine / "day 1" / PHOTO, ("écrou", "no"))
    with pytest.raises(ValueError, match="could be those of"):
        read_labels(export, images_dir=write(mine, {f"day 2/{PHOTO}": None}))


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
