// The buttons for one shape: beside the selection, or at the foot of the photo after a correction.

import { clamp, extentOf } from "./boxes.js";
import { changesInWords, correction } from "./changes.js";
import { tidied } from "./classes.js";
import { colourOf } from "./colours.js";
import { reporting, show } from "./dialogs.js";
import { byId, joined, setNote, setPressed, setText, syncList } from "./dom.js";
import { canRelabel, gesture, isMark, relabel, removeMark, ruleOut, subject, toggleScope } from "./editing.js";
import { anchorsIn, hasOthers, scopeOf } from "./requests.js";
import { allLabels, backgroundLabel, nameOf, selection } from "./results.js";
import { deleteFromSet } from "./sets.js";
import { onUpdate, state, undo, update } from "./state.js";
import { toScreen, view } from "./view.js";

const GAP = 10;
const MAX_CHOICES = 8;
const [bar, dialog] = [byId("selection"), byId("relabel-dialog")];
const field = dialog.querySelector("input");

function titleOf(shape) {
  if (!shape) return "Mark removed";
  const name = `“${nameOf(shape)}”`;
  if (shape.kind === "negative") return shape.label === backgroundLabel() ? "Not any class" : `Not ${name}`;
  if (shape.kind === "example") return `${scopeOf(state.photo, shape) === "class" ? "Example of" : "Also"} ${name}`;
  return shape.kind === "taught" ? `Taught: ${name}` : nameOf(shape);
}

onUpdate(() => {
  const shape = state.photo && subject();
  const isCorrection = Boolean(correction()) && (!selection() || selection() === correction().mark);
  bar.hidden = !shape && !isCorrection;
  if (bar.hidden) return;
  const hasChoice = isMark(shape) && shape.scope && anchorsIn(state.photo).get(shape.label) !== shape;
  setText(byId("selection-name"), joined(titleOf(shape), shape?.score?.toFixed(2), shape?.id && "in the set"));
  setNote(byId("changes"), isCorrection && changesInWords());
  const isShown = {
    reject: shape?.kind === "detection",
    accept: shape?.kind === "detection",
    "only-this": hasChoice || (isMark(shape) && shape.scope && hasOthers(state.photo, shape.label)),
    defines: hasChoice && shape.kind === "example" && shape === selection(),
    relabel: canRelabel(shape),
    remove: shape && shape === selection() && (isMark(shape) || shape.id),
    "undo-correction": isCorrection,
    dismiss: !selection(),
  };
  for (const [id, shown] of Object.entries(isShown)) byId(id).hidden = !shown;
  setPressed(bar.querySelectorAll("[value]"), (button) => button.value === shape?.scope);
});

/** Under the selection if there is room, or else above it. With none, the style sheet has the place. */
export function placeSelectionBar() {
  bar.classList.toggle("docked", !selection());
  bar.classList.toggle("aside", Boolean(gesture.draft));
  if (!selection()) return Object.assign(bar.style, { left: "", top: "" });
  const [x1, y1, x2, y2] = toScreen(extentOf(selection()));
  const { offsetWidth: width, offsetHeight: height } = bar;
  const top = y2 + height + 2 * GAP <= view.height ? y2 + GAP : y1 - height - GAP;
  bar.style.left = `${clamp((x1 + x2 - width) / 2, GAP, view.width - width - GAP)}px`;
  bar.style.top = `${clamp(top, GAP, view.height - height - GAP)}px`;
}

function showChoices() {
  const matching = allLabels().filter((label) => label.toLowerCase().includes(field.value.trim().toLowerCase()));
  syncList(byId("relabel-choices"), "choice-row", matching.slice(0, MAX_CHOICES), (row, label) => {
    row.querySelector(".swatch").style.background = colourOf(label);
    setText(row.querySelector(".name"), label);
    row.firstElementChild.onclick = () => {
      field.value = label;
      dialog.close("relabel");
    };
  });
}

export async function askForLabel() {
  const shape = subject();
  if (!canRelabel(shape)) return;
  field.value = "";
  showChoices();
  const label = (await show(dialog)) && tidied(field.value);
  if (!label || !canRelabel(shape)) return;
  relabel(shape, label);
  if (!state.set?.labels.includes(label)) update({ labels: [...new Set([...state.labels, label])] });
}

const ACTIONS = {
  reject: ruleOut,
  accept: (shape) => relabel(shape, shape.label),
  "only-this": (shape) => toggleScope(shape, "self"),
  defines: (shape) => toggleScope(shape, "class"),
  relabel: askForLabel,
  remove: (shape) => (shape.id ? deleteFromSet(state.set.name, shape) : removeMark(shape)),
  "undo-correction": undo,
  dismiss: () => update({ correction: null }),
};
for (const [id, action] of Object.entries(ACTIONS)) {
  byId(id).onclick = reporting(() => {
    byId("canvas").focus({ preventScroll: true }); // where the keys work
    return action(subject());
  });
}
field.oninput = showChoices;
