// The panel's part on the prompt set: what is not yet in one, and saving it there.

import * as api from "./api.js";
import { ask, askForSetName, notify, reporting, warn } from "./dialogs.js";
import { byId, joined, plural, setNote, setText } from "./dom.js";
import { bytesOf, PlainError, unless } from "./errors.js";
import { exampleFields, marksOf, namedLabels, plainWarning } from "./requests.js";
import { allLabels, proposedIn, thresholdOf } from "./results.js";
import { dropSet, fetchSet, followSet, isAnotherSet, refreshSet, useSet } from "./set-in-use.js";
import { DEFAULT_LABEL, onUpdate, state, update } from "./state.js";

const EXAMPLE_KINDS = ["example", "negative", "taught"];
const SAVED_KINDS = [...EXAMPLE_KINDS, "complete"];
const [BATCH_BYTES, BATCH_PHOTOS] = [2 ** 24, 64];
let isWorking = false;

const unsavedMarks = (...kinds) => state.photos.flatMap((photo) => marksOf(photo, ...kinds));
const unsavedNames = () => namedLabels().filter((label) => !state.unknownNames.has(label));

/** By label, for the classes whose threshold on show is not the one that the set would give them. */
export function changedThresholds(labels) {
  if (!state.defaults) return new Map();
  const stored = (label) => state.set?.thresholds.get(label) ?? state.defaults.objects;
  const changed = labels.filter((label) => thresholdOf(label) !== stored(label));
  return new Map(changed.map((label) => [label, thresholdOf(label)]));
}

function unsavedInWords() {
  const counts = [
    [unsavedMarks(...EXAMPLE_KINDS).length, "example"],
    [unsavedMarks("complete").length, "complete photo"],
    [unsavedNames().length, "class name"],
    [changedThresholds(state.set?.labels ?? []).size, "threshold"],
  ];
  return new Intl.ListFormat("en-GB").format(counts.filter(([count]) => count).map((each) => plural(...each)));
}

/** What is to be saved of a photo. It is taken at once, so that the user may go on drawing. */
function entryOf(photo) {
  const { examples, clicks } = exampleFields(photo);
  const [word] = marksOf(photo, "complete");
  const accepted = proposedIn(photo, word?.accepted ?? []).map(({ label, box }) => ({ label, box }));
  const interactions = marksOf(photo, "taught").map(({ kind, ...fields }) => fields);
  const fields = { examples: [...examples, ...accepted], clicks, interactions, complete: Boolean(word) };
  return { photo, marks: marksOf(photo, ...SAVED_KINDS), fields };
}

/** Each fits in a request. There is always one, for the class names. */
function batchesOf(entries) {
  const batches = [[]];
  for (const entry of entries) {
    const last = batches.at(-1);
    const bytes = [...last, entry].reduce((sum, { photo }) => sum + photo.file.size, 0);
    if (last.length >= BATCH_PHOTOS || (last.length && bytes > BATCH_BYTES)) batches.push([entry]);
    else last.push(entry);
  }
  return batches;
}

/** Calls `write` with each batch's body, and gives the last reply. Errors and warnings get their photo's name. */
async function send({ entries, classes }, write) {
  const warnings = [];
  let reply;
  for (const batch of batchesOf(entries)) {
    const about = (place, text) => {
      const entry = batch[place?.match(/^images\[(\d+)\]/)?.[1]];
      return entry ? `${entry.photo.file.name}: ${text}` : text;
    };
    const imageOf = async ({ photo, fields }) => ({
      ...fields,
      image: new Uint8Array(await bytesOf(photo.file)).toBase64(),
    });
    reply = await write({ images: await Promise.all(batch.map(imageOf)), classes }).catch((error) => {
      throw Object.assign(error, { message: about(error.field, error.message) });
    });
    warnings.push(...reply.warnings.map((warning) => about(warning, plainWarning(warning))));
  }
  return { ...reply, warnings };
}

/** The service skips what the set already has, so this can be tried again after any failure. */
const addTo = (name, work) => send(work, (body) => api.addExamples(name, body));

const put = (name, work, replace) => api.putSet(name, replace, (write) => send(work, write));

/** Null if the user thinks better of it. */
function create(name, work) {
  return unless("AlreadyExists", put(name, work, false), async () => {
    const text = "You can add these examples to it, or replace all that it holds.";
    const answers = { "Replace it": "danger", "Add to it": "primary" };
    const answer = await ask(`There is already a set named “${name}”`, text, answers);
    if (!answer) return null;
    return answer === "Add to it" ? addTo(name, work) : put(name, work, true);
  });
}

/** Nothing goes into a set that has taken the place of the one that the user was looking at. */
async function extend(name, work) {
  const set = await fetchSet(name);
  if (!set || isAnotherSet(set)) {
    followSet(set);
    throw new PlainError("Nothing was saved, and your boxes are still here.");
  }
  return work.entries.length || work.classes.length ? addTo(name, work) : set;
}

/** Only those that changed here are sent, so that what another tab has saved stays. */
function thresholdFields(changed, learnt) {
  const { own = [], reset = [] } = Object.groupBy(changed, ([label, value]) =>
    value === state.defaults.objects && !Object.hasOwn(learnt, label) ? "reset" : "own",
  );
  return { thresholds: Object.fromEntries(own), remove_thresholds: reset.map(([label]) => label) };
}

async function save() {
  const proposed = allLabels()
    .filter((label) => label !== DEFAULT_LABEL)
    .slice(0, 3)
    .join(", ");
  const name = state.set?.name ?? (await askForSetName("Save as a prompt set", proposed));
  if (name === undefined) return;
  const entries = state.photos.filter((photo) => marksOf(photo, ...SAVED_KINDS).length).map(entryOf);
  const work = { entries, classes: unsavedNames() };
  const [changed, learnt] = [changedThresholds(allLabels()), state.set?.learnt ?? {}];
  let set = await (state.set ? extend(name, work) : create(name, work));
  if (!set) return;

  // Marks drawn meanwhile stay. Undoing past this point would bring the saved ones back.
  for (const { photo, marks } of entries) update({ marks: photo.marks.filter((mark) => !marks.includes(mark)) }, photo);
  update({ history: [] });
  refreshSet(set);
  warn(set.warnings);
  const thresholds = [...changed].filter(([label]) => state.set.labels.includes(label));
  if (thresholds.length) set = await api.updateSet(name, thresholdFields(thresholds, learnt));
  useSet(set);
  notify("done", `Saved “${name}”. It applies to every photo that you open.`);
}

async function suggest() {
  const { name } = state.set;
  const { thresholds, warnings } = await api.suggestThresholds(name);
  if (state.set?.name !== name) return;
  update({ classThresholds: new Map([...state.classThresholds, ...Object.entries(thresholds)]) });
  warn(warnings);
  if (Object.keys(thresholds).length) notify("done", "The suggested thresholds are on show. Save to keep them.");
}

/** One at a time, so that a double click adds nothing twice. */
const exclusively = (action) =>
  reporting(async () => {
    if (isWorking) return;
    isWorking = true;
    update();
    await action().finally(() => {
      isWorking = false;
      update();
    });
  });

function factsOf({ shapes, completeImages, classes, version }) {
  const complete = completeImages.length && plural(completeImages.length, "complete photo");
  const names = classes.length && plural(classes.length, "class name");
  return joined(plural(shapes.length, "example"), complete, names, `version ${version}`);
}

onUpdate(() => {
  const [{ set }, unsaved] = [state, unsavedInWords()];
  byId("set-in-use").hidden = !set;
  setText(byId("set-name"), set?.name ?? "");
  setText(byId("set-facts"), set ? factsOf(set) : "");
  setNote(
    byId("unsaved"),
    set ? unsaved && `Not yet saved: ${unsaved}.` : "A set finds the same things in other photos.",
  );
  setText(byId("save"), set ? "Save to the set" : "Save as a set");
  byId("save").disabled = isWorking || !unsaved;
  byId("save").ariaBusy = String(isWorking);
  byId("choose-set").hidden = Boolean(set);
  byId("suggest").hidden = !set?.exampleCounts.size || state.mode !== "objects";
  byId("suggest").disabled =
    byId("drop-set").disabled =
    byId("open-sets").disabled =
    byId("choose-set").disabled =
      isWorking;
});

byId("save").onclick = exclusively(save);
byId("suggest").onclick = exclusively(suggest);
byId("drop-set").onclick = dropSet;
