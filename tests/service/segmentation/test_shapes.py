"""The geometry round the network."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from lookalike.service.segmentation.decoding import Logits
from lookalike.service.segmentation.shapes import to_rle, to_segment
from lookalike.service.segmentation.views import reach_of, view_of


def segment_of(mask_HW, scale=1):
    whole_4 = scale * np.array([0, 0, *mask_HW.shape[::-1]])
    return to_segment(Logits(np.where(mask_HW, 4, -4).astype(np.float32), whole_4), whole_4, whole_4, whole_4[2:])


@given(arrays(bool, st.tuples(st.integers(1, 5), st.integers(1, 5))), arrays(int, (2, 2), elements=st.integers(0, 2)))
def test_the_rle_of_a_part_is_cocos_of_the_whole(part, padding):
    whole = np.asfortranarray(np.pad(part, padding))
    rle = to_rle(part, padding[::-1, 0], np.array(whole.shape[::-1]))
    assert rle.counts.encode() == coco_mask.encode(whole)["counts"] and rle.size == list(whole.shape)


@given(arrays(bool, (9, 7)))
def test_any_mask_has_valid_polygons_inside_the_image_and_its_turned_box(mask):
    segment = segment_of(mask)
    turned = shapely.Polygon(segment.rotated_box)
    assert len(segment.rotated_box) == 4 and turned.exterior.is_ccw and bool(segment.area) == bool(segment.polygons)
    for polygon in map(shapely.Polygon, segment.polygons):
        assert polygon.is_valid and turned.buffer(0.02).covers(polygon) and shapely.box(0, 0, 7, 9).covers(polygon)


@pytest.mark.parametrize("scale", [1, 30])
def test_a_hole_stays_in_the_mask_and_a_speck_goes(scale):
    mask = np.zeros((60, 80), bool)
    mask[10:30, 10:50], mask[15:25, 20:30], mask[50, 70] = True, False, True
    segment = segment_of(mask, scale)
    assert segment.area == pytest.approx(700 * scale**2, rel=0.01) and len(segment.polygons) == 1
    expected = pytest.approx(scale * np.array([10, 10, 50, 30]), abs=0.1 * scale)
    assert shapely.Polygon(segment.rotated_box).bounds == expected
    assert coco_mask.toBbox(segment.mask.model_dump()) == pytest.approx(scale * np.array([10, 10, 40, 20]), abs=1)


@settings(max_examples=300)
@given(st.data(), arrays(int, 2, elements=st.integers(2, 30_000)))
def test_a_view_holds_its_box_and_lies_in_the_image(data, size_2):
    corner_2 = np.array([data.draw(st.integers(0, side - 1)) for side in size_2])
    far_2 = np.minimum(corner_2 + data.draw(arrays(int, 2, elements=st.integers(1, 1500))), size_2)
    reach_4 = reach_of(np.concatenate([corner_2, far_2]), size_2)
    view = shapely.box(*view_of(reach_4, size_2))
    assert view.covers(shapely.box(*reach_4)) and shapely.box(0, 0, *size_2).covers(view)
