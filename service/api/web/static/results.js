// What is shown of a reply. The service is asked once at a low threshold, and the user's thresholds filter here.

import { exampleCounts, keyFor } from "./requests.js";
import { derived, state } from "./state.js";

export const ALL_RESULTS = 100_000; // the most that `max_detections` may be

/** The lowest threshold on offer: a third of the default, unless a class has a lower one. */
export function floorThreshold() {
  const lowest = Math.max(0.01, Math.round((100 * state.defaults[state.mode]) / 3) / 100);
  return state.mode === "objects" ? Math.min(lowest, ...state.classThresholds.values()) : lowest;
}

export const mainThreshold = (mode = state.mode) => state.thresholds[mode] ?? state.defaults[mode];
export const thresholdOf = (label) => state.classThresholds.get(label) ?? mainThreshold("objects");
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

export const foundIn = derived((photo) => resultOf(photo)?.shapes?.filter(isKept) ?? []);

/** By label, with 0 for a class that was looked for in vain. */
export const countsIn = derived((photo) => {
  const counts = new Map(Object.keys(resultOf(photo)?.reply?.counts ?? {}).map((label) => [label, 0]));
  for (const shape of foundIn(photo)) counts.set(nameOf(shape), (counts.get(nameOf(shape)) ?? 0) + 1);
  return counts;
});

export const nameOf = (shape) => (shape.verb ? `${shape.verb} ${shape.object}` : (shape.label ?? shape.kind));

export const allLabels = derived(() => [
  ...new Set([...(state.set?.exampleCounts.keys() ?? []), ...state.labels, ...exampleCounts().keys()]),
]);

const KINDS_SHOWN = {
  objects: ["example", "negative", "region"],
  interactions: ["example", "negative", "person", "object", "taught"],
};

/** The user's marks and the set's own, then the results. */
export const shapesIn = derived((photo) => {
  if (!photo?.levels) return [];
  const stored = state.set?.shapes.filter((shape) => shape.image_sha256 === photo.sha256) ?? [];
  return [...photo.marks, ...stored]
    .filter((shape) => KINDS_SHOWN[state.mode].includes(shape.kind))
    .concat(foundIn(photo));
});

/** A selection lapses when its shape is no longer shown. */
export const selection = derived(() => (shapesIn(state.photo).includes(state.selected) ? state.selected : null));
