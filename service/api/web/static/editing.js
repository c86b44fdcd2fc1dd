// What a tap or a drawn box does to the photo on show, whether it came from a mouse, a finger or the keyboard.

import { area, boxesOf, centre, extentOf, grown, holds, matcher, within } from "./boxes.js";
import { correction, noteCorrection } from "./changes.js";
import { isDefined } from "./requests.js";
import {
  allLabels,
  backgroundLabel,
  foundIn,
  LABELLED_KINDS,
  selection,
  shapesIn,
  storedShapesIn,
  supersedes,
} from "./results.js";
import { remember, state, update } from "./state.js";
import { reveal, view } from "./view.js";

const REACH = 4; // on screen, so that a tiny box can be hit
const LEAST_SIDE = 3; // on screen
const AIMED_AT_IOU = 0.3;

/** What the pointer or the keyboard is in the middle of. It is drawn, but is not yet part of the state. */
export const gesture = { draft: null, replaces: null, hovered: null, cursor: null };

export const isMark = (shape) => state.photo.marks.includes(shape);

/** What the buttons and keys act on: the selection, or else the mark of the latest correction. */
export const subject = () => selection() ?? (isMark(correction()?.mark) ? correction().mark : null);

/** The smallest one there. An example wins over a detection like it, and a region is hit on its edge alone. */
export function shapeAt(point) {
  const reach = REACH / view.scale;
  const size = (shape) => area(extentOf(shape)) * (shape.kind === "detection" ? 1 : 0.5);
  const isHit = (shape) =>
    (shape.point ? [extentOf(shape)] : boxesOf(shape)).some((box) => holds(grown(box, reach), point)) &&
    !(shape.kind === "region" && holds(grown(shape.box, -2 * reach), point));
  return shapesIn(state.photo)
    .filter(isHit)
    .reduce((best, shape) => (best && size(best) <= size(shape) ? best : shape), null);
}

/** One that takes the place of a stored example takes its scope too, or the set would know less than before. */
function positive(label, box) {
  const mark = { kind: "example", label, box };
  const stored = storedShapesIn(state.photo).find((shape) => shape.kind === "example" && supersedes(mark, shape));
  return { kind: "example", label, scope: isDefined(state.photo, label) ? (stored?.scope ?? "similar") : "class" };
}

const negative = (label) => ({ kind: "negative", label, scope: "similar" });

/** A negative is about the detection under it. Where there is none, it is about every class. */
function labelToRuleOut(box) {
  const under = box && matcher(foundIn(state.photo))(box, AIMED_AT_IOU);
  return under?.label ?? (allLabels().length === 1 ? allLabels()[0] : backgroundLabel());
}

export const draftOf = (values) => ({ kind: state.tool, ...values });

function markOf(draft) {
  if (draft.label || !LABELLED_KINDS.includes(draft.kind)) return draft;
  return { ...draft, ...(draft.kind === "example" ? positive(state.label, draft.box) : negative(labelToRuleOut(draft.box))) };
}

/** Puts `mark`, if there is one, in the place of `replaced`, if there is one. */
export function setMark(mark, replaced = null) {
  const { photo } = state;
  const [earlier, wasSelected] = [correction(), Boolean(replaced) && replaced === selection()];
  const isCorrection = LABELLED_KINDS.includes((mark ?? replaced).kind);
  const marks = isMark(replaced)
    ? photo.marks.map((each) => (each === replaced ? mark : each))
    : [...photo.marks, mark];
  remember();
  if (isCorrection) noteCorrection(mark, replaced, earlier);
  update({ marks: marks.filter((each) => each && (each === mark || !mark || !supersedes(mark, each))) }, photo);
  if (isCorrection || mark?.kind === "region") reopen(photo);
  update({ selected: wasSelected ? mark : null });
}

/** Whoever changes a photo's boxes no longer vouches for the ones that they marked as complete. */
export function reopen(photo) {
  update({ marks: photo.marks.filter((mark) => mark.kind !== "complete") }, photo);
}

export function finishDraft() {
  const { draft, replaces } = gesture;
  cancelDraft();
  const box = within(draft.box, state.photo);
  const side = Math.min(box[2] - box[0], box[3] - box[1]);
  const isMoved = replaces && Math.abs(area(box) - area(replaces.box)) < area(box) / 2; // however small it looks
  if (side >= 1 && (isMoved || side * view.scale >= LEAST_SIDE)) setMark(markOf({ ...draft, box }), replaces);
}

export function cancelDraft() {
  Object.assign(gesture, { draft: null, replaces: null });
  view.onChange();
}

/** With a tool that makes examples, this corrects: it rules out a detection, and adds an object that has none. */
export function tap(point) {
  const shape = shapeAt(point);
  const isOnPhoto = holds([0, 0, state.photo.width, state.photo.height], point);
  const corrects = LABELLED_KINDS.includes(state.tool);
  if (corrects && shape?.kind === "detection") ruleOut(shape);
  else if (shape || selection()) update({ selected: shape === selection() ? null : shape });
  else if (corrects && isOnPhoto) setMark(markOf(draftOf({ point: within(point, state.photo) })));
}

export function pointOut(shape) {
  update({ selected: shape });
  reveal(centre(extentOf(shape)));
}

export function ruleOut(shape) {
  if (shape?.kind === "detection") setMark({ ...negative(shape.label), box: within(shape.box, state.photo) }, shape);
}

export const canRelabel = (shape) =>
  shape?.kind === "detection" || ((isMark(shape) || Boolean(shape?.id)) && LABELLED_KINDS.includes(shape.kind));

/** Says that the thing in this shape's box is of this class. */
export function relabel(shape, label) {
  if (!canRelabel(shape) || (shape.kind === "example" && shape.label === label)) return;
  const place = shape.box ? { box: within(shape.box, state.photo) } : { point: shape.point };
  // As an example of its own, a detection would take the rest of its old class along.
  const scope = shape.scope === "self" ? "self" : shape.kind === "detection" || shape.scope === "similar" ? "similar" : null;
  setMark({ ...positive(label, place.box), ...(scope && { scope }), ...place }, shape);
}

/** To this scope, or from it back to "similar". */
export function toggleScope(mark, scope) {
  if (isMark(mark) && mark.scope) setMark({ ...mark, scope: mark.scope === scope ? "similar" : scope }, mark);
}

export function removeMark(mark) {
  if (isMark(mark)) setMark(null, mark);
}
