// What the latest correction changed, from the replies before and after it.

import { matcher } from "./boxes.js";
import { plural } from "./dom.js";
import { fieldsFor } from "./requests.js";
import { foundIn, isAwaited, isKept, resultOf } from "./results.js";
import { derived, state, update } from "./state.js";

const SAME_OBJECT_IOU = 0.5;

/** Call this after the photo's marks have changed. `earlier` is the correction that was on show until then. */
export function noteCorrection(mark, replaced, earlier) {
  const { photo, set } = state;
  // A new scope or label amends a correction. Those made before its reply came can only be reported together.
  const isAmended = Boolean(replaced && mark) && earlier?.mark === replaced;
  const isPooled = earlier?.reply === photo.results.objects;
  const before = earlier && (isAmended || isPooled) ? earlier.before : photo.results.objects?.shapes;
  const count = earlier && isAmended ? earlier.count : earlier && isPooled ? earlier.count + 1 : 1;
  update({ correction: before && { photo, stamp: set?.stamp, mark, count, before, reply: photo.results.objects } });
}

/** It lapses when anything else may have changed the result. */
export const correction = derived(() => {
  const { correction, photo, set, mode } = state;
  const isCurrent = mode === "objects" && correction?.photo === photo && correction.stamp === set?.stamp;
  return isCurrent && fieldsFor(photo) ? correction : null;
});

/** Detections, by what became of them. Null until that is known. */
export const changes = derived(() => {
  if (!correction() || isAwaited(state.photo) || resultOf(state.photo)?.error) return null;
  const [before, after] = [correction().before.filter(isKept), foundIn(state.photo)];
  const [lost, gained] = [unmatched(before, after, true), unmatched(after, before, true)];
  const added = unmatched(gained, lost, false);
  const isAdded = new Set(added);
  return { added, removed: unmatched(lost, gained, false), relabelled: gained.filter((shape) => !isAdded.has(shape)) };
});

/** The shapes that are left once each of `others` has been paired with at most one. */
function unmatched(shapes, others, needsLabel) {
  const [find, taken] = [matcher(others), new Set()];
  return shapes.filter((shape) => {
    const isFree = (other) => !taken.has(other) && (!needsLabel || other.label === shape.label);
    const twin = find(shape.box, SAME_OBJECT_IOU, isFree);
    taken.add(twin);
    return !twin;
  });
}

export function changesInWords() {
  if (!changes()) return isAwaited(state.photo) ? "Looking…" : "";
  const parts = Object.entries(changes())
    .filter(([, shapes]) => shapes.length)
    .map(([fate, { length }], index) => `${index ? length : plural(length, "box", "boxes")} ${fate}`);
  const { count } = correction();
  return `${count > 1 ? `Last ${count} corrections: ` : ""}${parts.join(", ") || "no box changed"}`;
}
