// The canvas, and what floats over it: the tools, the zoom, the hint and the selection's buttons.

import { clamp, extentOf } from "./boxes.js";
import { byId, joined, setPressed, setText } from "./dom.js";
import { gesture, isMark, judge, removeSelection } from "./editing.js";
import { drawCursor, paint } from "./paint.js";
import { exampleCounts, fieldsFor } from "./requests.js";
import { nameOf, selection, shapesIn } from "./results.js";
import { onUpdate, state, undo, update } from "./state.js";
import { fit, toScreen, view, zoom } from "./view.js";

const GAP = 10;
const KIND_NAMES = { example: "Example", negative: "Not", taught: "Taught" };
const HINTS = {
  example: "Box any that were missed. Click a mistake to rule it out.",
  negative: "Click a mistake, or box a thing to leave out.",
  region: "Drag round the part to look in.",
  person: "To ask about certain people only, box them.",
  object: "To ask about certain objects only, box them.",
  pan: "Drag to move. Scroll or pinch to zoom.",
};

const [canvas, popover] = [byId("canvas"), byId("selection")];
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
  placePopover(draft ? null : selection());
  if (!state.photo?.levels) return;
  const shapes = draft
    ? [...shapesIn(state.photo).filter((shape) => shape !== replaces), draft]
    : shapesIn(state.photo);
  paint(context, view, state.photo, shapes, { chosen: selection(), hovered });
  if (cursor) drawCursor(context, toScreen(cursor));
  setText(byId("zoom-fit"), `${Math.round(100 * view.scale)}%`);
}

/** Under the shape if there is room, or else above it. */
function placePopover(shape) {
  popover.hidden = !shape;
  if (!shape) return;
  const name = `${KIND_NAMES[shape.kind] ? `${KIND_NAMES[shape.kind]}: ` : ""}${nameOf(shape)}`;
  setText(byId("selection-name"), joined(name, shape.score?.toFixed(2), shape.id && "in the set"));
  byId("reject").hidden = byId("accept").hidden = shape.kind !== "detection";
  byId("relabel").hidden = shape.kind !== "detection" || shape.label === state.label;
  setText(byId("relabel").firstElementChild, `It is “${state.label}”`);
  byId("remove").hidden = !isMark(shape);
  const [x1, y1, x2, y2] = toScreen(extentOf(shape));
  const { offsetWidth: width, offsetHeight: height } = popover;
  const top = y2 + height + 2 * GAP <= view.height ? y2 + GAP : y1 - height - GAP;
  popover.style.left = `${clamp((x1 + x2 - width) / 2, GAP, view.width - width - GAP)}px`;
  popover.style.top = `${clamp(top, GAP, view.height - height - GAP)}px`;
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
  const isNewClass = tool === "example" && !exampleCounts().has(label);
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
  Object.assign(view, { width: contentRect.width, height: contentRect.height });
  if (view.isFitted) fit();
  view.onChange();
}).observe(canvas);

/** The focus goes back to the photo, where the keys work. */
const thenFocus = (action) => () => {
  action();
  canvas.focus({ preventScroll: true });
};

for (const button of tools) button.onclick = thenFocus(() => update({ tool: button.dataset.tool, selected: null }));
byId("reject").onclick = thenFocus(() => judge("negative"));
byId("accept").onclick = thenFocus(() => judge("example"));
byId("relabel").onclick = thenFocus(() => judge("example", { ...selection(), label: state.label }));
byId("remove").onclick = thenFocus(removeSelection);
byId("undo").onclick = undo;
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("zoom-fit").onclick = fit;
