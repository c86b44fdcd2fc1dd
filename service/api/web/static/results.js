// What is shown of a reply. The service is asked once at a low threshold, and the user's thresholds filter here.

import { iou, matcher } from "./boxes.js";
import { exampleCounts, keyFor, marksOf } from "./requests.js";
import { derived, state } from "./state.js";

export const ALL_RESULTS = 100_000; // the most that `max_detections` may be
const SAME_BOX_IOU = 0.9;
const CONTRADICTS_IOU = 0.7;
export const LABELLED_KINDS = ["example", "negative"];

/** The lowest threshold on offer: a third of the default, unless a class has a lower one. */
export function floorThreshold() {
  const lowest = Math.max(0.01, Math.round((100 * state.defaults[state.mode]) / 3) / 100);
  const own = [...state.classThresholds.values(), ...(state.set?.thresholds.values() ?? [])];
  return state.mode === "objects" ? Math.min(lowest, mainThreshold(), ...own.filter((each) => each !== null)) : lowest;
}

/** A threshold that the set gives to all its classes alike is the main one. */
export const mainThreshold = (mode = state.mode) =>
  state.thresholds[mode] ?? (mode === "objects" ? state.set?.commonThreshold : null) ?? state.defaults[mode];

/** Null if the class follows the main threshold. */
export function ownThreshold(label) {
  if (state.classThresholds.has(label)) return state.classThresholds.get(label);
  return state.set?.commonThreshold === undefined ? (state.set?.thresholds.get(label) ?? null) : null;
}

export const thresholdOf = (label) => ownThreshold(label) ?? mainThreshold("objects");
export const isKept = ({ score, label, verb }) => score >= (verb ? mainThreshold("interactions") : thresholdOf(label));

/** The different thresholds that apply in this mode. */
export const thresholdsInUse = () => [
  ...new Set(state.mode === "objects" ? allLabels().map(thresholdOf) : [mainThreshold()]),
];

/** The photo's latest reply or error. While a newer one is awaited it is still shown, so that boxes do not flicker. */
export const resultOf = (photo) => (photo && keyFor(photo) && photo.results[state.mode]) || null;

export const isAwaited = (photo) => {
  const result = resultOf(photo);
  return !photo.error && keyFor(photo) !== null && (result?.key !== keyFor(photo) || result.floor > floorThreshold());
};

/** A photo that is marked as complete keeps the boxes that the user saw then, since those are what will be saved. */
export const foundIn = derived((photo) => {
  const accepted = photo && state.mode === "objects" && marksOf(photo, "complete")[0]?.accepted;
  return accepted || (resultOf(photo)?.shapes?.filter(isKept) ?? []);
});

/** The classes, or the questions, that a reply answers. */
function lookedFor({ counts, skipped_queries }) {
  if (counts) return Object.keys(counts);
  const skipped = new Set(skipped_queries.map(nameOf));
  return state.queries.map(nameOf).filter((name) => !skipped.has(name));
}

/** By label, with 0 for a class that was looked for in vain. */
export const countsIn = derived((photo) => {
  const reply = resultOf(photo)?.reply;
  // A question may be answered under other names, and one with a warning may have had no chance.
  const isSure = reply?.counts || (reply && !reply.warnings.length && !foundIn(photo).length);
  const counts = new Map(isSure ? lookedFor(reply).map((label) => [label, 0]) : []);
  if (reply?.skipped_queries && !reply.warnings.length)
    for (const { verb } of state.queries.filter(isAction)) counts.set(verb, 0);
  for (const shape of foundIn(photo)) counts.set(nameOf(shape), (counts.get(nameOf(shape)) ?? 0) + 1);
  return counts;
});

/** Why a reply with nothing in it is not a count of 0, if it is not. */
export function whyNoCount(photo) {
  const { counts, warnings } = resultOf(photo).reply;
  if (countsIn(photo).size) return null;
  if (!counts && warnings.length) return warnings.join("; ");
  return counts || state.queries.length ? "nothing was looked for" : null;
}

/** The classes or the questions that the photo's reply has no answer to. */
export function leftOutOf(photo) {
  if (state.mode === "objects") return allLabels().filter((label) => !countsIn(photo).has(label));
  return resultOf(photo).reply.skipped_queries.map(nameOf);
}

/** As text, for a photo that has a reply. */
export const totalOf = (photo) =>
  whyNoCount(photo)
    ? "–"
    : `${foundIn(photo).length.toLocaleString("en")}${resultOf(photo).reply.truncated ? "+" : ""}`;

/** Of a question or of a result. */
const isAction = ({ action, kind, object, absent }) => action || (kind === "interaction" && !object && !absent);

export function nameOf(shape) {
  if (!shape.verb) return shape.label ?? shape.kind;
  return isAction(shape) ? shape.verb : `${shape.absent ? "not " : ""}${shape.verb} ${shape.object ?? "anything"}`;
}

export const allLabels = derived(() => [
  ...new Set([...(state.set?.labels ?? []), ...state.labels, ...exampleCounts().keys()]),
]);

/** A negative whose label is no class's applies to every class. */
export const backgroundLabel = derived(() => {
  let label = "background";
  while (allLabels().includes(label)) label = `not ${label}`;
  return label;
});

const KINDS_SHOWN = {
  objects: ["example", "negative", "region"],
  interactions: ["example", "negative", "person", "object", "taught"],
};

/** A photo has one region, and of two marks that say opposite things about a box, the later stands, as in overruling.py. */
export function supersedes(mark, other) {
  if (mark.kind === "region") return other.kind === "region";
  if (![mark, other].every(({ kind, box }) => box && LABELLED_KINDS.includes(kind))) return false;
  const negatives = [mark, other].filter(({ kind }) => kind === "negative");
  const speaksOfIt = ({ label }) => mark.label === other.label || !allLabels().includes(label);
  return negatives.length < 2 && negatives.every(speaksOfIt) && iou(mark.box, other.box) > CONTRADICTS_IOU;
}

export const storedShapesIn = derived(
  (photo) => state.set?.shapes.filter((shape) => shape.image_sha256 === photo.sha256) ?? [],
);

/** These results but for the positives, which the service returns as they were drawn. */
export function proposedIn(photo, found = foundIn(photo)) {
  const find = matcher([...photo.marks, ...storedShapesIn(photo)].filter(({ kind, box }) => kind === "example" && box));
  return found.filter(({ box, label }) => !box || !find(box, SAME_BOX_IOU, (drawn) => drawn.label === label));
}

/** The user's marks and those of the set that they leave standing, then the results. */
export const shapesIn = derived((photo) => {
  if (!photo?.levels) return [];
  const stands = (shape) => !photo.marks.some((mark) => supersedes(mark, shape));
  return [...photo.marks, ...storedShapesIn(photo).filter(stands)]
    .filter((shape) => KINDS_SHOWN[state.mode].includes(shape.kind))
    .concat(proposedIn(photo));
});

/** A selection lapses when its shape is no longer shown. */
export const selection = derived(() => (shapesIn(state.photo).includes(state.selected) ? state.selected : null));
