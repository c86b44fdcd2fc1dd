// The user's word that every object on the photo has its box, so that a set may take the rest for background.

import * as api from "./api.js";
import { ask, notify, reporting } from "./dialogs.js";
import { byId, plural, setText } from "./dom.js";
import { reopen, setMark } from "./editing.js";
import { exampleCounts, marksOf, namedLabels } from "./requests.js";
import { countsIn, foundIn, isAwaited, proposedIn, resultOf } from "./results.js";
import { refreshSet } from "./set-in-use.js";
import { onUpdate, remember, state, update } from "./state.js";

const MAX_EXAMPLES_PER_IMAGE = 2000;
const checkbox = byId("complete");

const storedWord = () => state.set?.completeImages.find((each) => each.image_sha256 === state.photo.sha256);

const classesNow = () => [...exampleCounts().keys(), ...namedLabels(), ...(state.set?.classes ?? [])];

/** Why the boxes on show cannot be all that there are, if they cannot. */
function obstacle(photo) {
  const reply = resultOf(photo)?.reply;
  if (!reply || isAwaited(photo)) return "It needs a result first.";
  if (marksOf(photo, "region").length) return "Remove the region first.";
  if (reply.truncated) return "A cap was reached, so some objects may have no box.";
  if ([...exampleCounts().keys()].some((label) => !countsIn(photo).has(label)))
    return "Not every class was looked for here. Save your examples first.";
  const isTooMany = proposedIn(photo).length + photo.marks.length > MAX_EXAMPLES_PER_IMAGE;
  return isTooMany ? `A set takes up to ${MAX_EXAMPLES_PER_IMAGE.toLocaleString("en")} boxes from a photo.` : null;
}

async function withdraw({ id }) {
  const { name } = state.set;
  const text = `Its boxes stay in “${name}”, but the rest of it no longer counts as background.`;
  if (!(await ask("Is this photo not complete?", text, { "Not complete": "danger" }))) return;
  const set = await api.deleteExample(name, id);
  if (state.set?.name === name) refreshSet(set);
}

// The word covers only the classes of its time. A later one's objects would be saved as background.
onUpdate(() => {
  const [classes, lapsed] = [classesNow(), []];
  for (const photo of state.photos) {
    const covered = marksOf(photo, "complete")[0]?.classes;
    const labels = covered && new Set(covered.map(({ label }) => label));
    if (labels && !classes.every((label) => labels.has(label))) lapsed.push(photo);
  }
  lapsed.forEach(reopen);
  if (lapsed.length)
    notify("warning", `There is a new class, so ${plural(lapsed.length, "photo is", "photos are")} no longer complete.`);
});

onUpdate(() => {
  const { photo } = state;
  if (!photo) return;
  const isTicked = marksOf(photo, "complete").length > 0;
  checkbox.checked = isTicked || Boolean(storedWord());
  checkbox.disabled = !checkbox.checked && Boolean(obstacle(photo));
  const meaning = isTicked
    ? "Saving stores every box on show, and the rest as background."
    : "Every box is right, and none is missing.";
  const note = storedWord() ? "It is saved as complete." : checkbox.disabled ? obstacle(photo) : meaning;
  setText(byId("complete-note"), note);
});

checkbox.onchange = reporting(async () => {
  const classes = classesNow().map((label) => ({ label }));
  if (checkbox.checked) setMark({ kind: "complete", accepted: foundIn(state.photo), classes });
  else if (storedWord()) await withdraw(storedWord()).finally(update);
  else {
    remember();
    reopen(state.photo);
  }
});
