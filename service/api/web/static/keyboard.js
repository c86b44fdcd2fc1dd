// The keyboard on the photo. The help dialog lists the keys.

import { around, centre, distance, extentOf, within } from "./boxes.js";
import { byId } from "./dom.js";
import { cancelDraft, draftOf, finishDraft, gesture, judge, pointOut, removeSelection, tap } from "./editing.js";
import { showPhoto } from "./photos.js";
import { selection, shapesIn } from "./results.js";
import { state, undo, update } from "./state.js";
import { fit, middle, pan, reveal, toPhoto, toScreen, view, zoom } from "./view.js";

const [STEP, LONG_STEP] = [4, 32]; // on screen
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
let firstCorner = null;

const cursor = () => (gesture.cursor ??= within(toPhoto(middle()), state.photo));

function moveCursor([dx, dy], step) {
  if (state.tool === "pan") return pan(-dx * LONG_STEP, -dy * LONG_STEP);
  const [x, y] = cursor();
  gesture.cursor = within([x + (dx * step) / view.scale, y + (dy * step) / view.scale], state.photo);
  if (gesture.draft) gesture.draft.box = around(firstCorner, gesture.cursor);
  reveal(gesture.cursor);
}

function enter() {
  if (state.tool === "pan") return;
  if (!gesture.draft) {
    firstCorner = cursor();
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
  ...Object.fromEntries(
    Object.entries(ARROWS).map(([key, way]) => [key, (event) => moveCursor(way, event.shiftKey ? LONG_STEP : STEP)]),
  ),
  enter,
  escape: () => (gesture.draft ? cancelDraft() : update({ selected: null })),
  n: () => stepThroughShapes(1),
  p: () => stepThroughShapes(-1),
  x: () => judge("negative"),
  e: () => judge("example"),
  delete: removeSelection,
  backspace: removeSelection,
  "+": () => zoomAtCursor(1.5),
  "=": () => zoomAtCursor(1.5),
  "-": () => zoomAtCursor(1 / 1.5),
  0: fit,
};

byId("canvas").onkeydown = (event) => {
  const action = (state.photo.levels ? KEYS : PHOTO_KEYS)[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event);
  view.onChange();
};

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range]), dialog *");
  if (event.key.toLowerCase() !== "z" || !(event.ctrlKey || event.metaKey) || event.shiftKey || isTyping) return;
  event.preventDefault();
  undo();
});
