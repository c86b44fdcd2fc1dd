// The keyboard on the photo. The help dialog lists the keys.

import { around, centre, clamp, distance, extentOf, within } from "./boxes.js";
import { byId } from "./dom.js";
import {
  cancelDraft,
  draftOf,
  finishDraft,
  gesture,
  isMark,
  pointOut,
  relabel,
  removeMark,
  ruleOut,
  subject,
  tap,
  toggleScope,
} from "./editing.js";
import { showPhoto } from "./photos.js";
import { selection, shapesIn } from "./results.js";
import { askForLabel } from "./selection.js";
import { state, undo, update } from "./state.js";
import { fit, middle, pan, reveal, toPhoto, toScreen, view, zoom } from "./view.js";

const [STEP, LONG_STEP] = [4, 32]; // on screen
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
let firstCorner = null;
let isNudging = false;

const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
const cursor = () => (gesture.cursor ??= within(toPhoto(middle()), state.photo));

function moveCursor([dx, dy], step) {
  if (state.tool === "pan") return pan(-dx * LONG_STEP, -dy * LONG_STEP);
  const [x, y] = cursor();
  gesture.cursor = within([x + (dx * step) / view.scale, y + (dy * step) / view.scale], state.photo);
  if (gesture.draft) gesture.draft.box = around(firstCorner, gesture.cursor);
  reveal(gesture.cursor);
}

/** Moves the selected mark, or its lower right corner. The change is made when the key is let go. */
function nudge(way, step, resizes) {
  const { box } = (gesture.replaces && gesture.draft) ?? selection();
  const size = [state.photo.width, state.photo.height];
  const least = (axis) =>
    resizes ? Math.min(0, box[axis] + Math.max(1, STEP / view.scale) - box[axis + 2]) : -box[axis];
  const shift = way.map((sign, axis) => clamp((sign * step) / view.scale, least(axis), size[axis] - box[axis + 2]));
  const moved = box.map((value, index) => (resizes && index < 2 ? value : value + shift[index % 2]));
  Object.assign(gesture, { draft: { ...selection(), box: moved }, replaces: selection(), cursor: null });
  isNudging = true;
  reveal(centre(moved));
}

function arrow(way, event) {
  if (isMark(selection()) && selection().box) nudge(way, event.shiftKey ? LONG_STEP / 2 : STEP / 2, hasModifier(event));
  else moveCursor(way, event.shiftKey ? LONG_STEP : STEP);
}

function enter() {
  if (state.tool === "pan" || gesture.replaces) return;
  if (!gesture.draft) {
    firstCorner = cursor();
    if (isMark(selection())) update({ selected: null }); // or the arrows would move it
    gesture.draft = draftOf({ box: around(firstCorner) });
  } else if (distance(firstCorner, cursor()) > 0) finishDraft();
  else {
    cancelDraft();
    tap(firstCorner);
  }
}

function stepThroughShapes(step) {
  const shapes = shapesIn(state.photo);
  if (!shapes.length) return;
  const index = selection() ? shapes.indexOf(selection()) + step : Math.min(step, 0);
  pointOut(shapes.at(index % shapes.length));
  cancelDraft();
  gesture.cursor = centre(extentOf(state.selected));
}

const zoomAtCursor = (factor) => zoom(factor, gesture.cursor ? toScreen(gesture.cursor) : middle());
const chooseTool = (number) => document.querySelectorAll("[data-tool]:not([hidden])")[number - 1]?.click();
const stepThroughPhotos = (step) =>
  showPhoto(state.photos.at((state.photos.indexOf(state.photo) + step) % state.photos.length));

const PHOTO_KEYS = { pagedown: () => stepThroughPhotos(1), pageup: () => stepThroughPhotos(-1) };
const KEYS = {
  ...PHOTO_KEYS,
  ...Object.fromEntries([1, 2, 3, 4].map((number) => [number, () => chooseTool(number)])),
  ...Object.fromEntries(Object.entries(ARROWS).map(([key, way]) => [key, (event) => arrow(way, event)])),
  enter,
  escape: () => (gesture.draft ? cancelDraft() : update({ selected: null, correction: null })),
  n: () => stepThroughShapes(1),
  p: () => stepThroughShapes(-1),
  x: () => ruleOut(selection()),
  e: () => relabel(selection(), selection()?.label),
  o: () => toggleScope(subject(), "self"),
  l: askForLabel,
  delete: () => removeMark(selection()),
  backspace: () => removeMark(selection()),
  "+": () => zoomAtCursor(1.5),
  "=": () => zoomAtCursor(1.5),
  "-": () => zoomAtCursor(1 / 1.5),
  0: fit,
};

byId("canvas").onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const action = (state.photo.levels ? KEYS : PHOTO_KEYS)[key];
  if (!action || (hasModifier(event) && !(key in ARROWS && isMark(selection())))) return;
  event.preventDefault();
  action(event);
  view.onChange();
};

// A Mac reports no arrow as let go while Cmd is held, so any key ends the move.
byId("canvas").onkeyup = byId("canvas").onblur = () => {
  if (isNudging && gesture.replaces) finishDraft();
  isNudging = false;
};

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range], [type=checkbox]), dialog *");
  if (event.key.toLowerCase() !== "z" || !(event.ctrlKey || event.metaKey) || event.shiftKey || isTyping) return;
  event.preventDefault();
  undo();
});
