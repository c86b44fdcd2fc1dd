// The prompt set that the page applies to its photos. Others may change, replace or delete it at any time.

import * as api from "./api.js";
import { notify } from "./dialogs.js";
import { unless, wordsFor } from "./errors.js";
import { DEFAULT_LABEL, state, update } from "./state.js";

let stamps = 0;

export const shapesOfSet = (set) => [
  ...set.examples.map((example) => ({ ...example, kind: example.negative ? "negative" : "example" })),
  ...set.interactions.map((interaction) => ({ ...interaction, kind: "taught" })),
];

/** Whether the reply is of a set that only shares its name with the one in use. No two sets share an id. */
export function isAnotherSet(reply) {
  const known = new Set(state.set.shapes.map((shape) => shape.id));
  return known.size > 0 && reply.version !== state.set.version && !shapesOfSet(reply).some(({ id }) => known.has(id));
}

/** Takes a version of the set in use. The thresholds that the user has moved stay as they are. */
export function refreshSet(reply) {
  const { name, version, classes } = reply;
  const shapes = shapesOfSet(reply);
  const positives = shapes.filter((shape) => shape.kind === "example");
  const exampleCounts = new Map(
    [...Map.groupBy(positives, (shape) => shape.label)].map(([key, all]) => [key, all.length]),
  );
  const definedLabels = new Set(positives.filter((shape) => shape.scope === "class").map((shape) => shape.label));
  const labels = [...new Set([...exampleCounts.keys(), ...classes])];
  // A new stamp has every photo looked at again. Even thresholds count: they settle which class gets an object.
  const stamp = state.set?.name === name && state.set.version === version ? state.set.stamp : (stamps += 1);
  askAboutNewlyTaught(shapes);
  const learnt = state.set?.stamp === stamp ? state.set.learnt : null;
  const derived = { shapes, labels, exampleCounts, definedLabels, stamp };
  update({
    set: { name, version, classes, stored: reply.thresholds, completeImages: reply.complete_images, ...derived },
  });
  takeLearnt(reply.complete_images.length ? learnt : {});
  setLabels(state.labels);
}

/** The thresholds that the set learnt from its complete photos, or null until they are known. Stored ones hold over them. */
export function takeLearnt(learnt) {
  const thresholds = new Map(Object.entries({ ...learnt, ...state.set.stored }));
  const values = new Set(state.set.labels.map((label) => thresholds.get(label)));
  update({ learnt, thresholds, commonThreshold: values.size === 1 ? [...values][0] : undefined }, state.set);
}

/** With no question the service looks for all that the set teaches, but a question would hide it. */
function askAboutNewlyTaught(shapes) {
  if (!state.queries.length) return;
  const keyOf = ({ verb, object, absent, action }) => JSON.stringify([verb, object, absent, action]);
  const known = new Set(state.set?.shapes.map((shape) => shape.id));
  const taught = shapes.filter(({ kind, id }) => kind === "taught" && !known.has(id));
  const queries = [...state.queries, ...taught.map(({ verb, object }) => ({ verb, object }))];
  update({ queries: [...new Map(queries.map((query) => [keyOf(query), query])).values()] });
}

/** With the set's own thresholds. */
export function useSet(reply) {
  refreshSet(reply);
  const drawn = new Set(state.photos.flatMap((photo) => photo.marks.map((mark) => mark.label)));
  const isKept = (label) =>
    drawn.has(label) || state.names.includes(label) || !(label === DEFAULT_LABEL || state.set.labels.includes(label));
  update({ classThresholds: new Map(), thresholds: { ...state.thresholds, objects: undefined }, history: [] });
  setLabels(state.labels.filter(isKept));
}

export function dropSet() {
  update({ set: null, history: [] });
  setLabels(state.labels);
}

/** The set, or null if it has been deleted. */
export const fetchSet = (name, signal) => unless("NotFound", api.getSet(name, signal), () => null);

const reportDeleted = (name) => notify("warning", `The set “${name}” has been deleted, and is no longer in use.`);

/** Takes what `fetchSet` gave for the set in use, and says so if that is no longer the same set. */
export function followSet(reply) {
  const { name } = state.set;
  if (!reply) {
    reportDeleted(name);
    dropSet();
  } else if (isAnotherSet(reply)) {
    notify("warning", `“${name}” has been replaced by another set of that name. Every photo now uses the new one.`);
    useSet(reply);
  } else refreshSet(reply);
}

/** After a reload. If the set cannot be had, the boxes are restored without it. */
export async function resumeSet(name) {
  try {
    const reply = await fetchSet(name);
    if (reply) useSet(reply);
    else reportDeleted(name);
  } catch (error) {
    notify("error", `The set “${name}” is no longer in use. ${wordsFor(error)}`);
  }
}

/** There is always a class for the next example to go to. */
export function setLabels(labels) {
  const all = [...labels, ...(state.set?.labels ?? [])];
  update({
    labels: all.length ? labels : [DEFAULT_LABEL],
    label: all.includes(state.label) ? state.label : (all[0] ?? DEFAULT_LABEL),
    names: state.names.filter((label) => all.includes(label)),
  });
}
