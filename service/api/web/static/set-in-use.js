// The prompt set that the page applies to its photos.

import { DEFAULT_LABEL, state, update } from "./state.js";

let stamps = 0;

export const shapesOfSet = (set) => [
  ...set.examples.map((example) => ({ ...example, kind: example.negative ? "negative" : "example" })),
  ...set.interactions.map((interaction) => ({ ...interaction, kind: "taught" })),
];

/** Takes a newer version of the set in use, and leaves the thresholds on show as they are. */
export function refreshSet(reply) {
  const shapes = shapesOfSet(reply);
  const exampleCounts = new Map();
  for (const { label, negative } of reply.examples)
    if (!negative) exampleCounts.set(label, (exampleCounts.get(label) ?? 0) + 1);
  // A version also changes with the thresholds alone, which is no reason to look at every photo again.
  const ids = (list) => list.map((shape) => shape.id).join();
  const stamp = state.set && ids(state.set.shapes) === ids(shapes) ? state.set.stamp : (stamps += 1);
  const thresholds = new Map(Object.entries(reply.thresholds));
  update({ set: { name: reply.name, version: reply.version, shapes, exampleCounts, thresholds, stamp } });
  setLabels(state.labels);
}

export function useSet(reply) {
  refreshSet(reply);
  const { exampleCounts, thresholds } = state.set;
  const drawn = new Set(state.photos.flatMap((photo) => photo.marks.map((mark) => mark.label)));
  const labels = state.labels.filter(
    (label) => drawn.has(label) || !(label === DEFAULT_LABEL || exampleCounts.has(label)),
  );
  update({
    classThresholds: new Map(thresholds),
    thresholds: { ...state.thresholds, objects: undefined },
    history: [],
  });
  setLabels(labels);
}

export function dropSet() {
  update({ set: null, classThresholds: new Map(), history: [] });
  setLabels(state.labels);
}

/** There is always a class for the next example to go to. */
export function setLabels(labels) {
  const all = [...labels, ...(state.set?.exampleCounts.keys() ?? [])];
  update({
    labels: all.length ? labels : [DEFAULT_LABEL],
    label: all.includes(state.label) ? state.label : (all[0] ?? DEFAULT_LABEL),
  });
}
