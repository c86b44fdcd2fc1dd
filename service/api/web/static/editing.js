// What a tap or a drawn box does to the photo on show, whether it came from a mouse, a finger or the keyboard.

import { area, boxesOf, centre, extentOf, grown, holds, within } from "./boxes.js";
import { selection, shapesIn } from "./results.js";
import { remember, state, update } from "./state.js";
import { reveal, view } from "./view.js";

const REACH = 4; // on screen, so that a tiny box can be hit
const LABELLED_TOOLS = ["example", "negative"];

/** What the pointer or the keyboard is in the middle of. It is drawn, but is not yet part of the state. */
export const gesture = { draft: null, replaces: null, hovered: null, cursor: null };

export const isMark = (shape) => state.photo.marks.includes(shape);

/** The smallest one there. An example wins over its own detection, and a region is hit on its edge alone. */
export function shapeAt(point) {
  const reach = REACH / view.scale;
  const size = (shape) => area(extentOf(shape)) * (isMark(shape) ? 0.5 : 1);
  const isHit = (shape) =>
    (shape.point ? [extentOf(shape)] : boxesOf(shape)).some((box) => holds(grown(box, reach), point)) &&
    !(shape.kind === "region" && holds(grown(shape.box, -2 * reach), point));
  return shapesIn(state.photo)
    .filter(isHit)
    .reduce((best, shape) => (best && size(best) <= size(shape) ? best : shape), null);
}

export const draftOf = (values) => ({
  kind: state.tool,
  ...(LABELLED_TOOLS.includes(state.tool) && { label: state.label }),
  ...values,
});

/** Puts `mark`, if there is one, in the place of `replaced`, if there is one. */
export function setMark(mark, replaced = null) {
  const kept = state.photo.marks.filter(
    (other) => other !== replaced && !(other.kind === "region" && mark?.kind === "region"),
  );
  remember();
  update({ marks: mark ? [...kept, mark] : kept }, state.photo);
  update({ selected: replaced && mark });
}

export function finishDraft() {
  const { draft, replaces } = gesture;
  cancelDraft();
  const box = within(draft.box, state.photo);
  if (box[2] - box[0] >= 1 && box[3] - box[1] >= 1) setMark({ ...draft, box }, replaces);
}

export function cancelDraft() {
  Object.assign(gesture, { draft: null, replaces: null });
  view.onChange();
}

export function tap(point) {
  const shape = shapeAt(point);
  const isOnPhoto = holds([0, 0, state.photo.width, state.photo.height], point);
  if (shape?.kind === "detection" && state.tool === "negative") judge("negative", shape);
  else if (shape || selection()) update({ selected: shape === selection() ? null : shape });
  else if (isOnPhoto && LABELLED_TOOLS.includes(state.tool)) setMark(draftOf({ point: within(point, state.photo) }));
}

export function pointOut(shape) {
  update({ selected: shape });
  reveal(centre(extentOf(shape)));
}

/** Makes a detection an "example" or a "negative" of its class. */
export function judge(kind, shape = selection()) {
  if (shape?.kind === "detection") setMark({ kind, label: shape.label, box: within(shape.box, state.photo) });
}

export function removeSelection() {
  if (isMark(selection())) setMark(null, selection());
}
