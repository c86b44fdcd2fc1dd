// The panel's part on the prompt set: what is not yet in one, and saving it there.

import * as api from "./api.js";
import { ask, fillIn, notify, reporting, warn } from "./dialogs.js";
import { byId, joined, plural, setNote, setText } from "./dom.js";
import { exampleFields, marksOf } from "./requests.js";
import { allLabels, thresholdOf } from "./results.js";
import { dropSet, refreshSet, useSet } from "./set-in-use.js";
import { DEFAULT_LABEL, onUpdate, state, update } from "./state.js";

const SAVED_KINDS = ["example", "negative", "taught"];
const MARKS_WORTH_A_WARNING = 4;
let isWorking = false;

const unsavedMarks = () => state.photos.flatMap((photo) => marksOf(photo, ...SAVED_KINDS));

/** By label, for the classes whose threshold on show is not the one that `stored` would give them. */
export function changedThresholds(labels, stored) {
  if (!state.defaults) return new Map();
  const changed = labels.filter((label) => thresholdOf(label) !== (stored.get(label) ?? state.defaults.objects));
  return new Map(changed.map((label) => [label, thresholdOf(label)]));
}

const unsavedThresholds = () =>
  state.set ? changedThresholds([...state.set.exampleCounts.keys()], state.set.thresholds).size : 0;

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result),
      onerror: () => reject(reader.error),
    });
    reader.readAsDataURL(file);
  });

async function imageFields(photo) {
  const interactions = marksOf(photo, "taught").map(({ kind, ...fields }) => fields);
  return { ...exampleFields(photo), interactions, image: await dataUrl(photo.file) };
}

/** Null if the user thinks better of it. */
async function create(name, images) {
  return api.ifNameTaken(api.putSet(name, images, false), async () => {
    const text = "You can add these examples to it, or replace all that it holds.";
    const answer = await ask(`There is already a set named “${name}”`, text, {
      "Replace it": "danger",
      "Add to it": "primary",
    });
    if (!answer) return null;
    return answer === "Add to it" ? api.addExamples(name, images) : api.putSet(name, images, true);
  });
}

async function save() {
  const proposed = allLabels()
    .filter((label) => label !== DEFAULT_LABEL)
    .slice(0, 3)
    .join(", ")
    .replaceAll("/", "-");
  const name = state.set?.name ?? (await fillIn(byId("save-dialog"), { name: proposed.slice(0, 200) }))?.name.trim();
  if (name === undefined) return;
  const [marks, photos] = [unsavedMarks(), state.photos.filter((photo) => marksOf(photo, ...SAVED_KINDS).length)];
  const changed = changedThresholds(allLabels(), state.set?.thresholds ?? new Map());
  const images = await Promise.all(photos.map(imageFields));
  let set = await (!state.set
    ? create(name, images)
    : images.length
      ? api.addExamples(name, images)
      : api.getSet(name));
  if (!set) return;

  // Marks drawn meanwhile stay. Undoing past this point would bring the saved ones back, to be counted twice.
  for (const photo of photos) update({ marks: photo.marks.filter((mark) => !marks.includes(mark)) }, photo);
  update({ history: [] });
  refreshSet(set);
  const withFileName = (text) => text.replace(/^images\[(\d+)\]\./, (_, index) => `${photos[index].file.name}: `);
  warn(set.warnings.map(withFileName));
  const thresholds = [...changed].filter(([label]) => state.set.exampleCounts.has(label));
  if (thresholds.length)
    set = await api.putThresholds(name, Object.fromEntries([...state.set.thresholds, ...thresholds]));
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

onUpdate(() => {
  const [{ set }, marks, thresholds] = [state, unsavedMarks().length, unsavedThresholds()];
  byId("set-in-use").hidden = !set;
  setText(byId("set-name"), set?.name ?? "");
  setText(byId("set-facts"), set ? joined(plural(set.shapes.length, "example"), `version ${set.version}`) : "");
  const unsaved = [marks && plural(marks, "example"), thresholds && plural(thresholds, "threshold")]
    .filter(Boolean)
    .join(" and ");
  setNote(
    byId("unsaved"),
    set ? unsaved && `Not yet saved: ${unsaved}.` : "Save your examples to find the same things in other photos.",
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
addEventListener("beforeunload", (event) => unsavedMarks().length >= MARKS_WORTH_A_WARNING && event.preventDefault());
