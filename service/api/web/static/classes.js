// The list of classes: their counts, names and own thresholds.

import * as api from "./api.js";
import { colourOf, passColour } from "./colours.js";
import { ask, reporting } from "./dialogs.js";
import { byId, joined, plural, setNote, setText, syncList } from "./dom.js";
import { exampleCounts, namedLabels } from "./requests.js";
import { allLabels, countsIn, isAwaited, ownThreshold, resultOf, thresholdOf } from "./results.js";
import { refreshSet, setLabels } from "./set-in-use.js";
import { DEFAULT_LABEL, onUpdate, remember, state, update } from "./state.js";
import { setClassThreshold, showThreshold } from "./threshold.js";

const MAX_ROWS = 100;

/** The service refuses labels that only look the same, so one that does is taken for its twin. */
export function tidied(text) {
  const plain = (label) =>
    label
      .normalize("NFC")
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim();
  return allLabels().find((label) => plain(label) === plain(text)) ?? plain(text);
}

/** Any other name may fetch a large model, which someone who only draws boxes has no use for. */
const isKnown = (label) => [label, label.replace(/s$/i, "")].some((form) => state.knownNames?.has(form.toLowerCase()));

function changeMarks(label, change) {
  remember();
  const changed = (shapes) =>
    shapes.flatMap((shape) => {
      if (shape.accepted)
        return { ...shape, accepted: changed(shape.accepted), classes: shape.classes && changed(shape.classes) };
      return shape.label === label ? change(shape) : shape;
    });
  for (const photo of state.photos) update({ marks: changed(photo.marks) }, photo);
}

/** To the name of another class, this merges the two. */
function rename(from, label) {
  if (!label || label === from) return update();
  if (!allLabels().includes(label)) {
    passColour(from, label);
    if (ownThreshold(from) !== null)
      update({ classThresholds: new Map(state.classThresholds).set(label, ownThreshold(from)) });
  }
  const renamed = (labels) => [...new Set(labels.map((other) => (other === from ? label : other)))];
  const others = state.names.filter((other) => other !== from);
  const isNamed = !exampleCounts().has(from) || state.names.includes(from);
  const names = renamed(isNamed && isKnown(label) ? [...others, from] : others);
  changeMarks(from, (mark) => ({ ...mark, label }));
  update({ label, labels: renamed(state.labels), names });
}

async function removeStoredName(label) {
  const { name } = state.set;
  if (!(await ask(`Stop looking for “${label}”?`, `It leaves the set “${name}”.`, { Remove: "danger" }))) return;
  const set = await api.updateSet(name, { remove_classes: [label] });
  update({ names: state.names.filter((other) => other !== label) });
  if (state.set?.name === name) refreshSet(set);
}

async function setNamed(label, isNamed) {
  if (state.set?.classes.includes(label)) return removeStoredName(label);
  remember();
  update({ names: isNamed ? [...state.names, label] : state.names.filter((other) => other !== label) });
}

function remove(label) {
  changeMarks(label, () => []);
  setLabels(state.labels.filter((other) => other !== label));
}

function add(label) {
  const isUnused = (other) => other === DEFAULT_LABEL && !exampleCounts().has(other);
  if (!label) return;
  const names = allLabels().includes(label) || !isKnown(label) ? state.names : [...state.names, label];
  remember();
  if (state.labels.some(isUnused) && !allLabels().includes(label)) passColour(DEFAULT_LABEL, label);
  const labels = state.labels.filter((other) => !isUnused(other));
  update({
    label,
    tool: "example",
    names,
    labels: state.set?.labels.includes(label) ? labels : [...new Set([...labels, label])],
  });
}

function fillRow(row, label) {
  const part = (selector) => row.querySelector(selector);
  const [examples, isStored] = [exampleCounts().get(label), Boolean(state.set?.labels.includes(label))];
  const [isActive, isOneOfMany] = [label === state.label, allLabels().length > 1];
  const count = countsIn(state.photo).get(label);
  const isNamed = namedLabels().includes(label) || state.set?.classes.includes(label);
  const isLeftOut = count === undefined && resultOf(state.photo)?.reply && !isAwaited(state.photo);
  const source = joined(isNamed && "by name", examples && plural(examples, "example"));
  const own = isOneOfMany && !isActive && ownThreshold(label) !== null && `≥ ${ownThreshold(label).toFixed(2)}`;
  part(".swatch").style.background = colourOf(label);
  setText(part(".source"), isLeftOut ? "not looked for" : own || source);
  setText(part(".tally"), count?.toLocaleString("en") ?? (isLeftOut ? "–" : ""));
  // On a click and not on the focus, since the rows shift when one opens, and the press would end on another.
  row.onclick = (event) => event.target.closest("button") || !row.isConnected || isActive || update({ label });
  row.onkeydown = (event) => {
    if (isActive || event.target.matches("button") || !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    update({ label });
  };
  row.ariaCurrent = String(isActive);

  const [name, slider, byName] = row.querySelectorAll("input");
  if (document.activeElement !== name) name.value = label;
  Object.assign(name, { readOnly: isStored || !isActive, title: isActive && !isStored ? "Rename" : label });
  name.onchange = () => rename(label, tidied(name.value));
  Object.assign(part("button"), {
    disabled: Boolean(state.set?.exampleCounts.has(label)),
    ariaLabel: `Remove ${label}`,
    onclick: reporting(() => (isStored ? removeStoredName(label) : remove(label))),
  });

  // An open name gives way to examples, and a known one is all that a class without examples has.
  const hasChoice = isKnown(label) ? examples : !examples;
  part(".check").hidden = !(isActive && hasChoice) || label === DEFAULT_LABEL || state.unknownNames.has(label);
  byName.checked = Boolean(isNamed);
  byName.onchange = reporting(() => setNamed(label, byName.checked).finally(update));

  part(".own").hidden = !(isActive && isOneOfMany && state.defaults);
  if (state.defaults) showThreshold(slider, part("output"), thresholdOf(label));
  slider.oninput = () => setClassThreshold(label, slider.valueAsNumber);
  Object.assign(part(".own button"), {
    hidden: ownThreshold(label) === null,
    onclick: () => setClassThreshold(label, null),
  });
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
