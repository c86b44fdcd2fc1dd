// The list of classes: their counts, names and own thresholds.

import { colourOf, passColour } from "./colours.js";
import { byId, plural, setNote, setText, syncList } from "./dom.js";
import { exampleCounts, namedLabels } from "./requests.js";
import { allLabels, countsIn, thresholdOf } from "./results.js";
import { setLabels } from "./set-in-use.js";
import { DEFAULT_LABEL, onUpdate, remember, state, update } from "./state.js";
import { showThreshold } from "./threshold.js";

const MAX_ROWS = 100;

/** The service refuses labels that only look the same, so one that does is taken for its twin. */
function tidied(text) {
  const plain = (label) => label.normalize("NFC").trim().replace(/\s+/g, " ");
  return allLabels().find((label) => plain(label) === plain(text)) ?? plain(text);
}

function changeMarks(label, change) {
  remember();
  for (const photo of state.photos)
    update({ marks: photo.marks.flatMap((mark) => (mark.label === label ? change(mark) : mark)) }, photo);
}

/** To the name of another class, this merges the two. */
function rename(from, label) {
  if (!label || label === from) return update();
  if (!allLabels().includes(label)) {
    passColour(from, label);
    if (state.classThresholds.has(from)) setThreshold(label, thresholdOf(from));
  }
  changeMarks(from, (mark) => ({ ...mark, label }));
  update({ label, labels: [...new Set(state.labels.map((other) => (other === from ? label : other)))] });
}

function remove(label) {
  changeMarks(label, () => []);
  setLabels(state.labels.filter((other) => other !== label));
}

function add(label) {
  const isUnused = (other) => other === DEFAULT_LABEL && !exampleCounts().has(other);
  if (!label) return;
  remember();
  if (state.labels.some(isUnused) && !allLabels().includes(label)) passColour(DEFAULT_LABEL, label);
  const labels = state.labels.filter((other) => !isUnused(other));
  update({
    label,
    tool: "example",
    labels: state.set?.exampleCounts.has(label) ? labels : [...new Set([...labels, label])],
  });
}

const setThreshold = (label, value) => update({ classThresholds: new Map(state.classThresholds).set(label, value) });

function fillRow(row, label) {
  const part = (selector) => row.querySelector(selector);
  const [examples, isStored] = [exampleCounts().get(label), Boolean(state.set?.exampleCounts.has(label))];
  const [isActive, isOneOfMany] = [label === state.label, allLabels().length > 1];
  const source = examples ? plural(examples, "example") : namedLabels().includes(label) && "by name";
  const own = isOneOfMany && !isActive && state.classThresholds.has(label) && `≥ ${thresholdOf(label).toFixed(2)}`;
  part(".swatch").style.background = colourOf(label);
  setText(part(".source"), own || source || "");
  setText(part(".tally"), countsIn(state.photo).get(label)?.toLocaleString("en") ?? "");
  // On a click and not on the focus, since the rows shift when one opens, and the press would end on another.
  row.onclick = row.onkeyup = (event) =>
    event.target.closest("button") || !row.isConnected || isActive || update({ label });
  row.ariaCurrent = String(isActive);

  const [name, slider] = row.querySelectorAll("input");
  if (document.activeElement !== name) name.value = label;
  Object.assign(name, { readOnly: isStored || !isActive, title: isActive && !isStored ? "Rename" : label });
  name.onchange = () => rename(label, tidied(name.value));
  Object.assign(part("button"), { disabled: isStored, ariaLabel: `Remove ${label}`, onclick: () => remove(label) });

  part(".own").hidden = !(isActive && isOneOfMany && state.defaults);
  if (state.defaults) showThreshold(slider, part("output"), thresholdOf(label));
  slider.oninput = () => setThreshold(label, slider.valueAsNumber);
}

onUpdate(() => {
  if (!state.photo || state.mode !== "objects") return;
  const labels = allLabels();
  const matters = (label) =>
    label === state.label || countsIn(state.photo).get(label) > 0 || state.labels.includes(label);
  const shown = labels.length > MAX_ROWS ? labels.filter(matters) : labels;
  syncList(byId("classes"), "class-row", shown, fillRow);
  setNote(
    byId("more-classes"),
    shown !== labels &&
      `${plural(labels.length - shown.length, "more class", "more classes")}, with nothing found. Type one's name to pick it.`,
  );
});

byId("add-class").onsubmit = (event) => {
  event.preventDefault();
  add(tidied(event.target.elements.label.value));
  event.target.reset();
};
