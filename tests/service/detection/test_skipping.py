"""Skipping empty tiles, with the shipped weights."""

import numpy as np
import pytest
from harness import COIN, coins_hit, encoded, picture, saved
from PIL import Image

from lookalike.service.detection import proposals
from lookalike.service.detection.config import DetectionConfig, Skipping, Tiling
from lookalike.service.detection.detector import Detector
from lookalike.service.detection.pipeline import detect
from lookalike.service.detection.skipping import occupied
from lookalike.service.detection.tiles import Pyramid, Zoom
from lookalike.service.schema.messages import DetectRequest
from lookalike.service.settings import Settings


def test_bare_wall_is_skipped_and_lone_coins_on_it_are_found(cache_dir, monkeypatch):
    coin, photo = picture("coins").crop((128, 24, 182, 78)).resize((44, 44)), Image.new("L", (2400, 850), 60)
    corners = [(60, 40), (1380, 690), (2200, 120)]
    for corner in corners:
        photo.paste(coin, corner)
    config = DetectionConfig(skipping=Skipping(least_tiles=8, probes=2))
    detector = Detector(Settings(cache_dir=cache_dir, threads=1), config=config)
    levels, run_head = [], proposals.run_head
    monkeypatch.setattr(proposals, "run_head", lambda *given: levels.append(given[1].tile.level) or run_head(*given))

    file = saved(photo)
    reply = detect(detector, DetectRequest(image=file, examples=[{"box": [62, 42, 102, 82]}]))
    found = sorted(detection.box[:2] for detection in reply.detections)
    assert np.array(found) == pytest.approx(np.add(corners, 2), abs=4)
    tiles = detector.images.encode(file).pyramid.tiles(Zoom(max(levels), config.tiling.overlap_pixels))
    assert levels.count(max(levels)) <= len(tiles) / 2


@pytest.mark.parametrize("stored", [False, True])
def test_a_small_file_is_enlarged_only_where_its_tiny_objects_are(server, stored):
    def photo(corner):
        wall = picture("brick").resize((640, 480)).point(lambda value: 40 + value // 4)
        wall.paste(picture("coins").reduce(5), corner)
        return wall

    examples, corner = [{"box": (np.array(COIN["box"]) / 5 + (40, 30) * 2).tolist()}], (40, 30)
    prompt = {"examples": examples}
    if stored:
        images = [{"image": encoded(photo(corner)), "examples": examples}]
        server.http.put("/v1/prompt-sets/specks", json={"images": images}).raise_for_status()
        prompt, corner = {"prompt_set": "specks"}, (510, 380)
    passes = server.metric("lookalike_batch_size_count", stage="features")
    found = [
        {"box": np.subtract(each["box"], corner * 2)} for each in server.detect(photo(corner), **prompt)["detections"]
    ]
    assert coins_hit(found, 1 / 5).count(1) >= 22 and len(found) <= 24
    assert server.metric("lookalike_batch_size_count", stage="features") - passes <= 4


class Look:
    def __init__(self, *boxes):
        self.boxes = np.array(boxes)

    def boxes_above(self, score):
        return self.boxes


def test_a_coarse_look_that_misses_a_known_object_skips_nothing():
    tiles = Pyramid((4000, 4000), (616, 616), 14, Tiling()).tiles(Zoom(4, 84))
    seen, missed = [0.01, 0.01, 0.02, 0.02], [0.7, 0.7, 0.71, 0.71]
    assert occupied(tiles, [Look(seen)], np.array([seen]), Skipping()) == tiles[:1]
    assert occupied(tiles, [Look(seen)], np.array([seen, missed]), Skipping()) == tiles
