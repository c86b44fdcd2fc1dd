"""An example as a vector: the network's prompt, then traits, the box, and how the network's own box fits it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from lookalike.models.detr_vip.config import SIZE_WIDTH, DetrVipConfig
from lookalike.models.rescoring.cues import sigmoid
from lookalike.models.rescoring.traits import COLOUR, TRAITS
from lookalike.service.backends.engine import Engine
from lookalike.service.detection import box_fit
from lookalike.service.detection.geometry import to_fractions
from lookalike.service.detection.tiles import Zoom, centres_inside
from lookalike.service.detection.views import SeenImage, View, Viewer
from lookalike.service.schema.messages import Example, StoredExample

VECTOR_FORMAT = 3
"""Raise this when a vector's parts, or the pixels they come from, change: stored examples are then encoded again."""

BOX, FIT = slice(-9, -5), slice(-5, None)
COLOUR_WEIGHT = 0.5
MAX_FIT_PASSES = 16
"""For one view. Each label has its own pass of the head, unless there are more labels than this."""


class Encoder:
    def __init__(self, engine: Engine, config: DetrVipConfig, viewer: Viewer) -> None:
        self._engine, self._viewer, end = engine, viewer, config.prompt_width
        self.look = (
            slice(config.width, config.width + config.appearance_width) if config.compact else slice(config.width)
        )
        self.size, self.traits = slice(end - SIZE_WIDTH, end), slice(end, end + TRAITS)

    def embed(
        self, seen: SeenImage, examples: Sequence[Example | StoredExample], field: str, *, with_fit: bool
    ) -> np.ndarray:
        """One vector for each example, a tiny one from a close-up. Fits cost passes of the head."""
        boxes_N4 = to_fractions([example.box for example in examples], seen.width, seen.height, f"{field}examples")
        by_zoom = defaultdict(list)
        for index in sorted(range(len(examples)), key=lambda index: examples[index].box):
            by_zoom[seen.pyramid.zoom_for(boxes_N4[index, 2:] - boxes_N4[index, :2])].append(index)
        vectors_NV = np.empty((len(examples), self.traits.stop - BOX.start), np.float32)
        for zoom, indices in by_zoom.items():
            for view, in_view in self._by_view(seen, zoom, boxes_N4[indices]):
                # Rounding depends on a row's place in its batch. Each label gets its own, so that nothing else counts.
                batches = defaultdict(list)
                for index in np.array(indices)[in_view]:
                    batches[examples[index].label, examples[index].negative].append(index)
                for rows in batches.values():
                    vectors_NV[rows] = self.in_view(view, boxes_N4[rows])
                if with_fit:
                    classes = [rows for (_, negative), rows in sorted(batches.items()) if not negative]
                    for start in range(min(len(classes), MAX_FIT_PASSES)):
                        self._add_fits(view, vectors_NV, classes[start::MAX_FIT_PASSES])
        return vectors_NV

    def at_zoom(self, seen: SeenImage, zoom: Zoom, vectors_NV: np.ndarray) -> np.ndarray:
        """Vectors of examples on this image, encoded again at the zoom of a search unless no tile holds them."""
        vectors_NV = vectors_NV.copy()
        for view, rows in self._by_view(seen, zoom, vectors_NV[:, BOX]):
            if len(rows := rows[view.tile.holds(vectors_NV[rows, BOX])]):
                vectors_NV[rows] = self.in_view(view, vectors_NV[rows, BOX])
        return vectors_NV

    def in_view(self, view: View, boxes_N4: np.ndarray) -> np.ndarray:
        local_N4 = view.tile.local(boxes_N4)
        parts = [self._engine.encode_prompts(view.maps, local_N4), view.traits.measure(local_N4), boxes_N4]
        return np.concatenate([*parts, np.zeros((len(boxes_N4), -FIT.start))], 1, dtype=np.float32)

    def prompts(self, vectors_KV: np.ndarray) -> np.ndarray:
        """[K, E], for another image than their own, where their size says nothing."""
        prompts_KE = vectors_KV[:, : self.size.stop].copy()
        prompts_KE[:, self.size] = 0
        return prompts_KE

    def likeness(self, a_MV: np.ndarray, b_NV: np.ndarray) -> np.ndarray:
        """[M, N]: the cosine of two examples, less any difference in colour."""
        a_MA, b_NA = (x[:, self.look] / np.linalg.norm(x[:, self.look], axis=1, keepdims=True) for x in (a_MV, b_NV))
        colour_gap_MN3 = a_MV[:, None, self.traits][..., COLOUR] - b_NV[:, self.traits][:, COLOUR]
        return a_MA @ b_NA.T - COLOUR_WEIGHT * np.linalg.norm(colour_gap_MN3, axis=-1)

    def nearest(self, a_MV: np.ndarray, b_NV: np.ndarray) -> np.ndarray:
        """[M]: the highest `likeness` to any of `b_NV`, in bounded memory."""
        return np.max([self.likeness(a_MV, part).max(1) for part in np.array_split(b_NV, 1 + len(b_NV) // 1024)], 0)

    def _add_fits(self, view: View, vectors_NV: np.ndarray, classes: Sequence[list[int]]) -> None:
        prompts_KE = self.prompts(np.stack([vectors_NV[rows].mean(0) for rows in classes]))
        logits_QK, boxes_Q4, _ = self._engine.detect(view.maps, prompts_KE, np.ones(len(classes), bool))
        boxes_Q4 = view.tile.whole(boxes_Q4.clip(0, 1))
        for rows, scores_Q in zip(classes, sigmoid(logits_QK).T, strict=True):
            vectors_NV[rows, FIT] = box_fit.measure(vectors_NV[rows, BOX], boxes_Q4, scores_Q)

    def _by_view(self, seen: SeenImage, zoom: Zoom, boxes_N4: np.ndarray) -> Iterator[tuple[View, np.ndarray]]:
        tiles = seen.pyramid.tiles(zoom)
        owner_N = centres_inside(boxes_N4, np.array([tile.core for tile in tiles])).argmax(1)
        with closing(self._viewer.views(seen, [tiles[index] for index in np.unique(owner_N)])) as views:
            for view in views:
                yield view, np.flatnonzero(owner_N == tiles.index(view.tile))
