"""The geometry of tiles and seams, with a stand-in detector that sees exactly what is in a tile."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.models.detr_vip.config import PRESETS
from lookalike.models.detr_vip.input_size import input_size_wh
from lookalike.models.overlap import areas, iou
from lookalike.service.detection.config import Suppression, Tiling
from lookalike.service.detection.detections import Detections
from lookalike.service.detection.merging import claimed, join
from lookalike.service.detection.tiles import Pyramid, Zoom, centres_inside

CONFIG, TILING = PRESETS["small"], Tiling()
sides = st.integers(20, 10_000)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def pyramid_of(width, height):
    return Pyramid((width, height), input_size_wh(width, height, CONFIG), CONFIG.size_step, TILING)


@seeded
@given(sides, sides, st.floats(0.1, 200), st.floats(0.1, 200), st.booleans())
def test_tiles_are_few_cover_the_image_and_hold_every_example(width, height, box_width, box_height, many):
    pyramid = pyramid_of(width, height)
    box_2 = np.minimum([box_width / width, box_height / height], 1)
    tiles = pyramid.tiles(pyramid.zoom_for(box_2, many=many))
    assert len(tiles) <= TILING.max_tiles
    assert all(side % CONFIG.size_step == 0 for tile in tiles for side in tile.size_wh)
    cores = np.array([tile.core for tile in tiles])
    assert np.isclose(areas(cores).sum(), 1)
    corners = np.random.default_rng(0).random((50, 2)) * (1 - box_2)
    boxes = np.concatenate([corners, corners + box_2], 1).astype(np.float32)
    for box, owner in zip(boxes, centres_inside(boxes, cores).argmax(1), strict=True):
        assert tiles[owner].holds(box[None])


@seeded
@given(st.integers(1200, 3000), st.integers(1200, 3000), st.integers(1, 3), st.integers(12, 220), st.integers(0, 99))
def test_each_object_comes_back_once_wherever_the_seams_fall(width, height, level, object_pixels, seed):
    pyramid, zoom, rng = pyramid_of(width, height), Zoom(level, TILING.overlap_pixels), np.random.default_rng(seed)
    pixel_2 = 1 / np.array(pyramid.size_wh(level))
    pitch_2 = max(object_pixels + 4, 60) * pixel_2
    corners = np.stack(np.meshgrid(*(np.arange(rng.random() * p, 1 - p, p) for p in pitch_2)), -1).reshape(-1, 2)
    truth = np.concatenate([corners, corners + object_pixels * pixel_2], 1)

    by_tile = {}
    for tile in [*pyramid.tiles(Zoom()), *pyramid.tiles(zoom)]:
        seen = tile.local(truth + rng.uniform(-1, 1, truth.shape) * np.tile(pixel_2, 2)).clip(0, 1)
        boxes = tile.whole(seen[areas(seen) > 0])  # objects at its edge are cut short
        found = Detections(boxes, rng.choice([0.6, 0.7], len(boxes)), np.full(len(boxes), "thing", object))
        by_tile[tile] = found.select(claimed(tile, zoom, boxes))
    joined = join(by_tile, 0.3, Suppression())
    assert len(joined.scores_N) == len(truth) and (iou(truth, joined.boxes_N4).max(1) > 0.7).all()


def test_only_a_small_file_is_enlarged_for_tiny_objects_and_at_most_twofold():
    small, large = pyramid_of(640, 480), pyramid_of(4000, 3000)
    assert [small.enlarged_for(np.full(2, side / 550)).level for side in (3, 12, 17, 25)] == [2, 2, 1, 0]
    assert large.enlarged_for(np.full(2, 0.002)).level == large.native_level


def test_a_small_file_is_not_searched_all_over_for_one_tiny_object():
    tiny = np.array([0.01, 0.01])
    assert pyramid_of(640, 480).zoom_for(tiny) == Zoom() != pyramid_of(640, 480).zoom_for(tiny, many=True)
    assert pyramid_of(4000, 3000).zoom_for(tiny).level > 0 == pyramid_of(4000, 3000).zoom_for(10 * tiny).level


def test_zooms_that_are_joined_keep_an_overlap_and_the_limit_on_tiles():
    pyramid = pyramid_of(12_000, 9_000)
    closest = pyramid.closest(20, np.zeros(2), many=True)
    assert closest.overlap_pixels == TILING.overlap_pixels
    assert pyramid.enough_for([Zoom(2, 84), Zoom(1, 168)]) == Zoom(2, 168)
    joined = pyramid.enough_for([closest, Zoom(1, 168)])
    assert joined.level == closest.level and len(pyramid.tiles(joined)) <= TILING.max_tiles
