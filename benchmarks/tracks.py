"""Tracking against stock ByteTrack on the same detections: HOTA, IDF1, line crossings, and the time that it adds.

    uv run --extra dev --with trackers --with trackeval python benchmarks/tracks.py CACHE SEQUENCE...

A sequence is a folder in the MOTChallenge layout. Delete CACHE after a change of model. Scores are by TrackEval.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import supervision
from scipy.optimize import linear_sum_assignment
from track_sequences import Sequence
from trackers import ByteTrackTracker
from trackeval.metrics import HOTA, Identity

from lookalike.models.overlap import iou
from lookalike.service.tracking.appearance import thumbnail
from lookalike.service.tracking.messages import Line, TrackOptions
from lookalike.service.tracking.places import Journey
from lookalike.service.tracking.scene import Scene
from lookalike.service.tracking.stillness import Stillness
from lookalike.service.tracking.thresholds import Thresholds

THRESHOLDS = Thresholds(0.3, names=frozenset(["person"]))
LINES = (0.3, 0.4, 0.5, 0.6, 0.7)
"""Upright, at these shares of the width."""
IN_SIGHT = 0.25
"""The share of a box that must be visible, where the labels give it."""
DISTRACTORS = (2, 7, 8, 12)
"""MOT16's classes that are neither right nor wrong to find, such as reflections and people who sit."""

type Rows = list[tuple[np.ndarray, np.ndarray]]
"""For each frame, ids and boxes."""


def options_for(sequence: Sequence) -> TrackOptions:
    first = sequence.answers[0][0]
    places = [share * first.width for share in LINES]
    return TrackOptions(lines=[Line(name=str(x), points=[[x, 0.0], [x, float(first.height)]]) for x in places])


def ours(sequence: Sequence, frames: range, pixels: dict[int, np.ndarray]) -> tuple[Rows, Counter]:
    scene, rows, crossings = Scene(options_for(sequence)), [], Counter()
    for frame in frames:
        tracked = scene.update(frame / sequence.rate, sequence.answers[frame][0], THRESHOLDS, pixels[frame])
        known = [each for each in tracked.detections if each.track_id]
        rows.append((np.array([each.track_id for each in known], int), np.reshape([e.box for e in known], (-1, 4))))
        crossings.update((float(each.name), each.direction == "in") for each in tracked.events)
    return rows, crossings


def bytetrack(sequence: Sequence, frames: range, **options: float) -> Rows:
    tracker, rows = ByteTrackTracker(frame_rate=sequence.rate / frames.step, **options), []
    for frame in frames:
        found = sequence.answers[frame][0].detections
        boxes_N4, scores_N = np.reshape([each.box for each in found], (-1, 4)), np.array([each.score for each in found])
        tracked = tracker.update(supervision.Detections(boxes_N4, confidence=scores_N))
        tracked = tracked[tracked.tracker_id >= 0]
        rows.append((tracked.tracker_id, tracked.xyxy))
    return rows


def truth_of(sequence: Sequence, frame: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Ids, boxes, which of them count, and which are distractors."""
    rows = sequence.truth[sequence.truth[:, 0] == frame + 1]
    boxes_N4 = np.concatenate([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]], 1)
    has_classes = sequence.truth.shape[1] == 9
    return rows[:, 1].astype(int), boxes_N4, rows[:, 6] > 0, np.isin(rows[:, 7], DISTRACTORS) & has_classes


def score(sequence: Sequence, frames: range, rows: Rows) -> tuple[dict, dict]:
    true_ids, found_ids, overlaps = [], [], []
    for frame, (ids_M, boxes_M4) in zip(frames, rows, strict=True):
        ids_N, boxes_N4, counts_N, distracts_N = truth_of(sequence, frame)
        iou_NM, kept_M = iou(boxes_N4, boxes_M4), np.ones(len(ids_M), bool)
        true_P, found_P = linear_sum_assignment(iou_NM * (iou_NM >= 0.5), maximize=True)
        kept_M[found_P[distracts_N[true_P] & (iou_NM[true_P, found_P] >= 0.5)]] = False
        true_ids.append(ids_N[counts_N])
        found_ids.append(ids_M[kept_M])
        overlaps.append(iou_NM[counts_N][:, kept_M])
    data: dict = {"similarity_scores": overlaps, "num_timesteps": len(frames)}
    for side, ids in (("gt", true_ids), ("tracker", found_ids)):
        distinct = np.unique(np.concatenate(ids))
        data[f"{side}_ids"] = [np.searchsorted(distinct, each) for each in ids]
        data |= {f"num_{side}_ids": len(distinct), f"num_{side}_dets": sum(map(len, ids))}
    return HOTA().eval_sequence(data), Identity({"PRINT_CONFIG": False}).eval_sequence(data)


def summary(scores: list[tuple[dict, dict]]) -> tuple[float, float]:
    hota, identity = (dict(enumerate(each)) for each in zip(*scores, strict=True))
    idf1 = Identity({"PRINT_CONFIG": False}).combine_sequences(identity)["IDF1"]
    return 100 * HOTA().combine_sequences(hota)["HOTA"].mean(), 100 * idf1


def plain_crossings(rows: Rows, width: int) -> Counter:
    """Each time that a box's centre changes sides, by line and direction."""
    last, crossings = {}, Counter()
    for ids_N, boxes_N4 in rows:
        for track, x in zip(ids_N, boxes_N4[:, ::2].mean(1), strict=True):
            before, last[track] = last.get(track, x), x
            crossings.update((at, x > at) for share in LINES if (before > (at := share * width)) != (x > at))
    return crossings


def true_rows(sequence: Sequence, frames: range) -> Rows:
    return [(ids[counts], boxes[counts]) for ids, boxes, counts, _ in (truth_of(sequence, each) for each in frames)]


def clear_crossings(sequence: Sequence, frames: range) -> int:
    """What faultless boxes and ids would give: the labels of those in sight, with our margin against jitter."""
    rows, options, journeys, count = sequence.truth, options_for(sequence), {}, 0
    in_sight_N = rows[:, 8] >= IN_SIGHT if rows.shape[1] == 9 else True
    rows = rows[np.isin(rows[:, 0] - 1, frames) & (rows[:, 6] > 0) & in_sight_N]
    for _, track, x, y, width, height in rows[np.argsort(rows[:, 0]), :6]:
        box_4 = np.array([x, y, x + width, y + height])
        count += len(list(journeys.setdefault(track, Journey(options, box_4)).move(box_4, 0)))
    return count


def report(sequence: Sequence) -> None:
    sequence.detect()
    pixels, stillness, pixels_s, still = {}, Stillness(), 0.0, 0
    for frame in sorted(sequence.answers):
        image, start = sequence.image(frame), time.process_time()
        pixels[frame] = thumbnail(image)
        still += stillness.is_still(image, frame / sequence.rate)
        pixels_s += time.process_time() - start
    width, detector_s = sequence.answers[0][0].width, np.mean([cpu_s for _, cpu_s in sequence.answers.values()])
    lowered = dict.fromkeys(("track_activation_threshold", "high_conf_det_threshold"), THRESHOLDS.common)
    for rate, runs in sequence.runs.items():
        start = time.process_time()
        mine = [ours(sequence, frames, pixels) for frames in runs]
        added_s = (time.process_time() - start) / sum(map(len, runs)) + pixels_s / len(pixels)
        truth = [plain_crossings(true_rows(sequence, frames), width) for frames in runs]
        print(
            f"{sequence.name}, {runs[0].stop / sequence.rate:.1f} s at {rate:.2g} fps: "
            f"{sum(map(Counter.total, truth))} crossings, {sum(clear_crossings(sequence, run) for run in runs)} clear"
        )
        results = {"Lookalike": mine}
        for title, options in (("ByteTrack", {}), ("ByteTrack at our threshold", lowered)):
            tracks = [bytetrack(sequence, frames, **options) for frames in runs]
            results[title] = [(rows, plain_crossings(rows, width)) for rows in tracks]
        for title, result in results.items():
            hota, idf1 = summary(
                [score(sequence, frames, rows) for frames, (rows, _) in zip(runs, result, strict=True)]
            )
            counted = sum(crossings.total() for _, crossings in result)
            wrong = sum((a - b).total() + (b - a).total() for a, (_, b) in zip(truth, result, strict=True))
            print(f"  {title:27} HOTA {hota:.1f}  IDF1 {idf1:.1f}  crossings {counted}, off by {wrong} line by line")
        print(f"  adds {1000 * added_s:.1f} ms to the detector's {1000 * detector_s:.0f}: {added_s / detector_s:.1%}")
    print(f"  {still} of {len(pixels)} frames are still")


if __name__ == "__main__":
    for path in sys.argv[2:]:
        report(Sequence(Path(path), Path(sys.argv[1])))
