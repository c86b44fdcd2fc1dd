// The canvas, and what floats over it: the tools, the zoom and the hint.

import { changes } from "./changes.js";
import { byId, setPressed, setText } from "./dom.js";
import { gesture } from "./editing.js";
import { drawChanges, drawCursor, paint } from "./paint.js";
import { exampleCounts, fieldsFor, isDefined } from "./requests.js";
import { selection, shapesIn } from "./results.js";
import { placeSelectionBar } from "./selection.js";
import { onUpdate, state, undo, update } from "./state.js";
import { fit, toScreen, view, zoom } from "./view.js";

const HINTS = {
  example: "Click a wrong box to rule it out, or a missed object to add it.",
  negative: "Click a wrong box, or box a thing to leave out.",
  region: "Drag round the part to look in.",
  person: "To ask about certain people only, box them.",
  object: "To ask about certain objects only, box them.",
  pan: "Drag to move. Click a box to see its score.",
};

const canvas = byId("canvas");
const context = canvas.getContext("2d");
const tools = document.querySelectorAll("[data-tool]");
let fittedTo = null;
let isFrameDue = false;

view.onChange = () => {
  if (!isFrameDue) requestAnimationFrame(draw);
  isFrameDue = true;
};

function draw() {
  isFrameDue = false;
  const [width, height] = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, view.width + 1, view.height + 1);
  const { draft, replaces, hovered, cursor } = gesture;
  placeSelectionBar();
  if (!state.photo?.levels) return;
  const shapes = draft
    ? [...shapesIn(state.photo).filter((shape) => shape !== replaces), draft]
    : shapesIn(state.photo);
  paint(context, view, state.photo, shapes, { chosen: selection(), hovered });
  if (changes()) drawChanges(context, changes());
  if (cursor) drawCursor(context, toScreen(cursor));
  setText(byId("zoom-fit"), `${Math.round(100 * view.scale)}%`);
}

function hint() {
  const { photo, mode, tool, label } = state;
  if (!photo.levels)
    return { text: photo.error ? "This file could not be opened." : "Opening…", isUrgent: Boolean(photo.error) };
  if (mode === "objects" && !fieldsFor(photo)) {
    const text = exampleCounts().size
      ? "To use your examples here too, save them as a prompt set."
      : "Drag a box round one object, or just click it.";
    return { text, isUrgent: true };
  }
  const isNewClass = tool === "example" && !isDefined(photo, label);
  return { text: isNewClass ? `Box or click an example of “${label}”.` : HINTS[tool], isUrgent: false };
}

onUpdate(() => {
  setPressed(tools, (button) => button.dataset.tool === state.tool);
  byId("undo").disabled = !state.history.length;
  if (!state.photo) return;
  const { text, isUrgent } = hint();
  setText(byId("hint"), text);
  byId("hint").classList.toggle("urgent", isUrgent);
  if (fittedTo !== state.photo) Object.assign(gesture, { draft: null, cursor: null });
  if (fittedTo !== state.photo && state.photo.levels) {
    fittedTo = state.photo;
    fit();
  }
  view.onChange();
});

new ResizeObserver(([{ contentRect }]) => {
  const style = getComputedStyle(canvas);
  const margins = ["top", "right", "bottom", "left"].map((side) => [
    side,
    parseFloat(style.getPropertyValue(`scroll-padding-${side}`)),
  ]);
  Object.assign(view, { width: contentRect.width, height: contentRect.height, margins: Object.fromEntries(margins) });
  if (view.isFitted) fit();
  view.onChange();
}).observe(canvas);

for (const button of tools) {
  button.onclick = () => {
    update({ tool: button.dataset.tool, selected: null });
    canvas.focus({ preventScroll: true }); // where the keys work
  };
}
byId("undo").onclick = undo;
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("zoom-fit").onclick = fit;
