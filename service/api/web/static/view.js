// Which part of the photo the canvas shows. On screen, a photo's point is at `scale * point + [x, y]` CSS pixels.

import { centre, clamp } from "./boxes.js";
import { state } from "./state.js";

const MAX_SCALE = 32;
const LEAST_VISIBLE = 64;

export const view = {
  scale: 1,
  x: 0,
  y: 0,
  width: 0,
  height: 0,
  margins: { top: 0, right: 0, bottom: 0, left: 0 }, // room for the tools and the hint, as the style sheet has it
  isFitted: true,
  onChange: () => {},
};

/** The part of the canvas that nothing floats over. */
function clearPart() {
  const { top, right, bottom, left } = view.margins;
  return [left, top, view.width - right, view.height - bottom];
}

export const toPhoto = ([x, y]) => [(x - view.x) / view.scale, (y - view.y) / view.scale];
/** Takes a point or a box. */
export const toScreen = (values, { scale, x, y } = view) =>
  values.map((value, index) => value * scale + (index % 2 ? y : x));
export const middle = () => centre(clearPart());

function fittedScale() {
  const [x1, y1, x2, y2] = clearPart();
  return Math.min(MAX_SCALE, (x2 - x1) / state.photo.width, (y2 - y1) / state.photo.height);
}

export function fit() {
  if (!state.photo?.levels) return;
  const [scale, { width, height }] = [fittedScale(), state.photo];
  const [x, y] = middle();
  Object.assign(view, { scale, x: x - (width * scale) / 2, y: y - (height * scale) / 2, isFitted: true });
  view.onChange();
}

/** Some of the photo always stays in sight. */
export function pan(dx, dy) {
  if (!state.photo?.levels) return;
  view.x = clamp(view.x + dx, LEAST_VISIBLE - state.photo.width * view.scale, view.width - LEAST_VISIBLE);
  view.y = clamp(view.y + dy, LEAST_VISIBLE - state.photo.height * view.scale, view.height - LEAST_VISIBLE);
  view.isFitted = false;
  view.onChange();
}

/** What is under `onScreen` stays there. */
export function zoom(factor, onScreen = middle()) {
  if (!state.photo?.levels) return;
  const point = toPhoto(onScreen);
  view.scale = clamp(view.scale * factor, fittedScale() / 2, MAX_SCALE);
  const [x, y] = toScreen(point);
  pan(onScreen[0] - x, onScreen[1] - y);
}

/** Pans just enough to show this point of the photo. */
export function reveal(point) {
  const [x, y] = toScreen(point);
  const [x1, y1, x2, y2] = clearPart();
  const [dx, dy] = [clamp(x, x1, x2) - x, clamp(y, y1, y2) - y];
  if (Math.hypot(dx, dy) >= 1) pan(dx, dy);
}
