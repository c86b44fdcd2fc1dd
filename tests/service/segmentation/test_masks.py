"""Masks by the published weights, through every transport."""

import numpy as np
import pytest
import shapely
import supervision
from harness import COIN, COIN_CENTRES, picture, running_server, saved, wait_until
from PIL import Image
from pycocotools import mask as coco_mask
from transports import Grpc, Refused, Rest

from lookalike.client import results

COINS = saved(picture("coins"))
BOXES = [COIN["box"], [315, 156, 380, 218], [0, 0, 384, 303], [25, 104, 67, 145]]
FIELDS = "mask", "area", "polygons", "rotated_box"


@pytest.fixture(params=[Rest, Grpc])
def api(request, server, masks):
    return request.param(server)


def encodings(server):
    return server.metric("lookalike_batch_size_count", stage="sam-encoder")


def test_each_detection_gets_a_round_mask_on_its_coin_and_nothing_else_changes(api, server):
    before, encoded = api.detect(COINS, examples=[COIN])["detections"], encodings(server)
    after = api.detect(COINS, examples=[COIN], masks=True)["detections"]
    assert [{name: each[name] for name in each.keys() - FIELDS} for each in after] == before
    assert encodings(server) == encoded > 0, "the features were cached"
    for each in after:
        mask, (polygon,) = coco_mask.decode(each["mask"]), each["polygons"]
        assert mask.shape == (303, 384) and mask.sum() == each["area"]
        assert sum(mask[y, x] for x, y in COIN_CENTRES) == 1
        assert shapely.Polygon(polygon).area == pytest.approx(each["area"], rel=0.04)
        assert each["area"] / shapely.Polygon(each["rotated_box"]).area == pytest.approx(np.pi / 4, abs=0.06)
    segments = api.segment(COINS, boxes=[each["box"] for each in after])["segments"]
    assert segments == [{name: each[name] for name in FIELDS} for each in after]


def test_a_mask_does_not_depend_on_the_other_boxes(rest, masks):
    together = [each.mask.model_dump() for each in rest.segment(COINS, np.array(BOXES)).segments]
    alone = [rest.segment(COINS, [box]).segments[0].mask.model_dump() for box in BOXES]
    assert coco_mask.iou(together, alone, [0] * len(BOXES)).diagonal().min() > 0.999
    assert rest.segment(COINS, []).segments == []


def test_a_form_takes_masks_and_boxes(server, masks):
    reply = server.http.post("/v1/segment", files={"image": COINS}, data={"boxes": f"{BOXES[:1]}"}).json()
    assert (reply["width"], reply["height"], *reply["segments"][0]) == (384, 303, *FIELDS)
    fields = {"examples": f'[{{"box": {BOXES[0]}}}]', "masks": "true", "max_detections": "1"}
    assert server.http.post("/v1/detect", files={"image": COINS}, data=fields).json()["detections"][0]["area"] > 1000


def test_a_small_rod_in_a_large_turned_photo_is_measured(rest, masks):
    rod = shapely.affinity.rotate(shapely.box(2900, 2000, 2960, 2012), 30)
    upright, exif = Image.new("L", (4000, 3000), 200), Image.Exif()
    rows, columns = np.mgrid[1950:2050, 2880:2980] + 0.5
    upright.paste(40, (2880, 1950), Image.fromarray(shapely.contains_xy(rod, columns, rows)))
    exif[0x0112] = 8
    file = saved(upright.transpose(Image.Transpose.ROTATE_270), "JPEG", exif=exif)
    (segment,) = rest.segment(file, [rod.bounds]).segments
    found = shapely.Polygon(segment.rotated_box)
    assert segment.mask.size == [3000, 4000] and (found & rod).area / (found | rod).area > 0.7, (
        "its upright box has 0.3"
    )


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"boxes": [BOXES[0], [400, 0, 500, 50]]}, r"boxes\[1\]: .* lies outside the image"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]]}, r"boxes\[0\]: .* looks normalised"),
        ({"boxes": [[50, 50, 10, 10]]}, r"boxes\[0\]: .*is reversed"),
        ({"boxes": BOXES[:1] * 10_001}, "boxes: .*10000"),
        ({"boxes": BOXES, "image": b"not an image"}, "image: "),
        (
            {"boxes": [[0, 0, 1000, 1000]] * 4001, "image": saved(Image.new("1", (1000, 1000)))},
            "boxes: .*4,000,000,000",
        ),
    ],
)
def test_a_bad_request_is_refused_by_name(api, fields, text):
    with pytest.raises(Refused, match=f"INVALID_ARGUMENT: {text}"):
        api.segment(**{"image": COINS} | fields)


def test_masks_are_drawn_and_go_to_supervision(rest, masks, monkeypatch):
    result = rest.detect(COINS, examples=[COIN], masks=True)
    dense = result.to_supervision()
    assert dense.mask.sum((1, 2)).tolist() == [each.area for each in result.detections]
    monkeypatch.setattr(results, "MAX_DENSE_BYTES", 0)
    compact = result.to_supervision().mask
    assert isinstance(compact, supervision.CompactMask) and (compact.to_dense() == dense.mask).all()
    drawn = result.draw(COINS)
    assert len(set(drawn.getpixel((155, 51)))) > 1, "the coin is tinted"
    assert len(set(drawn.getpixel((131, 73)))) == 1, "its box is not drawn"


def test_only_masks_need_their_model_and_a_server_says_when_it_has_none(tmp_path, cache_dir, masks):
    (cache := tmp_path / "cache").mkdir()
    for folder in cache_dir.glob("*-*"):
        if not folder.name.startswith("sam-"):
            (cache / folder.name).symlink_to(folder)
    with running_server(tmp_path, cache, "--threads", "1", "--backbone-dir", tmp_path) as server:
        assert server.detect(COINS, examples=[COIN])["detections"] and "masks" not in server.log.read_text()
        with pytest.raises(Refused, match="UNAVAILABLE: the model for masks is being fetched"):
            Rest(server).segment(COINS, boxes=BOXES)
        wait_until(lambda: "holds no model.safetensors" in server.log.read_text())
        with pytest.raises(Refused, match="UNAVAILABLE: this request needs the model for masks"):
            Grpc(server).detect(COINS, examples=[COIN], masks=True)
