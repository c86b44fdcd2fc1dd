// All that the page knows. It changes only through `update`, after which every part draws itself again.
//
// A shape has a `kind` and boxes in pixels of the upright photo. A mark is a shape that the user made: an "example" or
// a "negative" (with a `scope`, and a `point` until the service has found its box), a "region", a "person", an "object",
// a pair of those that is "taught", or the word that the photo is "complete", with its `classes` and the detections
// `accepted` by that. The other shapes are results, "detection" and "interaction", and a set's own, with an `id`.

export const DEFAULT_LABEL = "object";
const MAX_UNDO_STEPS = 200;

export const state = {
  mode: "objects", // or "interactions"
  tool: "example",
  photos: [], // each has a `file`, its `marks`, and its `results` by mode
  photo: null,
  selected: null, // a shape
  labels: [DEFAULT_LABEL], // the classes that the user named
  label: DEFAULT_LABEL, // of the next example
  names: [], // those of the labels that are looked for by name
  knownNames: null, // that the detector finds without the tower for open words
  unknownNames: new Set(), // that the service did not look for
  queries: [], // one that is an `action` has only a verb
  set: null, // the prompt set in use
  defaults: null, // the models' thresholds, by mode
  thresholds: {}, // the user's, by mode
  classThresholds: new Map(), // the user's, by label, in place of the set's; null stands for the main one
  outlines: false, // whether they are wanted; each photo keeps its own `outlines`, by box
  isDownloading: false, // every photo then needs its outlines, and not only the one on show
  correction: null, // the latest, while its changes are on show
  history: [],
};

const listeners = [];
let revision = 0;
let isDue = false;

export const onUpdate = (listener) => listeners.push(listener);

/** Gives `target`, which is the state or a part of it, these values. */
export function update(values = {}, target = state) {
  Object.assign(target, values);
  revision += 1;
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const listener of listeners) listener();
  });
}

/** `compute`, done once between updates for each argument. */
export function derived(compute) {
  let [values, computedAt] = [null, -1];
  return (argument) => {
    if (computedAt !== revision) [values, computedAt] = [new Map(), revision];
    if (!values.has(argument)) values.set(argument, compute(argument));
    return values.get(argument);
  };
}

/** Call this before a change that can be undone. Lists are replaced and never altered, so no copy is needed. */
export function remember() {
  const { photos, photo, labels, label, names, correction } = state;
  const step = { photos, marks: photos.map((each) => each.marks), values: { photo, labels, label, names, correction } };
  update({ history: [...state.history.slice(1 - MAX_UNDO_STEPS), step], correction: null });
}

export function undo() {
  const step = state.history.at(-1);
  if (!step) return;
  step.photos.forEach((photo, index) => update({ marks: step.marks[index] }, photo));
  update({
    ...step.values,
    photos: [...new Set([...step.photos, ...state.photos])], // those opened since stay open
    history: state.history.slice(0, -1),
    selected: null,
  });
}
