// Mouse, pen and touch on the photo.

import { around, centre, corners, distance, holds } from "./boxes.js";
import { byId } from "./dom.js";
import { cancelDraft, draftOf, finishDraft, gesture, isMark, shapeAt, tap } from "./editing.js";
import { selection } from "./results.js";
import { state } from "./state.js";
import { pan, toPhoto, toScreen, view, zoom } from "./view.js";

const canvas = byId("canvas");
const pointers = new Map(); // those that are down, with their places on screen
let drag = null;
let isSpaceHeld = false;

function placeOf(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

const slackOf = (event) => (event.pointerType === "touch" ? 10 : 4);
/** A drag this short on screen was meant as a click. Smaller objects are boxed after zooming in. */
const isSlip = (event) => distance(placeOf(event), drag.place) < (event.pointerType === "touch" ? 18 : 11);
const pans = (event) => state.tool === "pan" || isSpaceHeld || event.buttons > 1;

/** If the place is on the selected mark: how its box follows a drag from there, by a corner or as a whole. */
function gripAt(place, slack) {
  const mark = selection();
  if (!isMark(mark) || !mark.box) return null;
  const gaps = corners(mark.box).map((corner) => distance(toScreen(corner), place));
  const [nearest, start] = [Math.min(...gaps), toPhoto(place)];
  const corner = gaps.indexOf(nearest);
  if (nearest <= 2.5 * slack && nearest < distance(toScreen(centre(mark.box)), place)) {
    return {
      cursor: corner % 2 ? "nesw-resize" : "nwse-resize",
      boxAt: (point) => around(corners(mark.box)[(corner + 2) % 4], point),
    };
  }
  const boxAt = (point) => mark.box.map((value, index) => value + point[index % 2] - start[index % 2]);
  return holds(mark.box, start) ? { cursor: "move", boxAt } : null;
}

canvas.onpointerdown = (event) => {
  if (!state.photo.levels) return;
  const place = placeOf(event);
  canvas.setPointerCapture(event.pointerId);
  if (event.pointerType === "touch") document.activeElement.blur(); // which ends a rename, as a click does
  pointers.set(event.pointerId, place);
  gesture.cursor = null;
  cancelDraft(); // a second finger makes a pinch of it
  const [start, grip] = [toPhoto(place), gripAt(place, slackOf(event))];
  const mark = grip ? selection() : null;
  const draftAt = (point) => (grip ? { ...mark, box: grip.boxAt(point) } : draftOf({ box: around(start, point) }));
  drag =
    pointers.size > 1
      ? null
      : { place, draftAt, mark, pans: pans(event), taps: event.button === 0, photo: state.photo };
};

canvas.onpointermove = (event) => {
  const [place, last] = [placeOf(event), pointers.get(event.pointerId)];
  if (!last) return hover(event, place);
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  pointers.set(event.pointerId, place);
  if (other) {
    pan((place[0] - last[0]) / 2, (place[1] - last[1]) / 2);
    zoom(Math.max(1, distance(place, other)) / Math.max(1, distance(last, other)), centre([...place, ...other]));
  } else if (drag?.photo === state.photo) {
    drag.hasMoved ||= distance(place, drag.place) > slackOf(event);
    if (drag.pans) pan(place[0] - last[0], place[1] - last[1]);
    else if (drag.hasMoved)
      Object.assign(gesture, { draft: drag.draftAt(toPhoto(place)), replaces: drag.mark, hovered: null });
    view.onChange();
  }
};

canvas.onpointerup = (event) => {
  if (gesture.draft && drag && (drag.mark || !isSlip(event))) finishDraft();
  else if (drag?.taps && !(drag.pans && drag.hasMoved) && isSlip(event) && drag.photo === state.photo)
    tap(toPhoto(drag.place));
  release(event);
};

canvas.onpointercancel = release;

function release(event) {
  pointers.delete(event.pointerId);
  drag = null;
  cancelDraft();
}

function hover(event, place) {
  if (!state.photo.levels) return;
  const hovered = shapeAt(toPhoto(place));
  canvas.style.cursor = pans(event) ? "grab" : (gripAt(place, slackOf(event))?.cursor ?? "crosshair");
  if (hovered !== gesture.hovered) view.onChange();
  gesture.hovered = hovered;
}

canvas.onpointerleave = () => {
  gesture.hovered = null;
  view.onChange();
};

canvas.oncontextmenu = (event) => event.preventDefault();
// Or the tap would go on to click whichever button it has just brought up under the finger.
canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33);
    // A pinch on a touchpad arrives as small turns of the wheel with Ctrl held.
    zoom(Math.exp(-pixels * (event.ctrlKey && Math.abs(pixels) < 50 ? 0.01 : 0.002)), placeOf(event));
  },
  { passive: false },
);

addEventListener("keydown", (event) => {
  if (event.key === "Escape") drag = null;
  if (event.key !== " " || ![canvas, document.body].includes(event.target)) return;
  event.preventDefault();
  isSpaceHeld = true;
});
for (const type of ["keyup", "blur"]) addEventListener(type, () => (isSpaceHeld = false));
