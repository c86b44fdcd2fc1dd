// Which part of the photo the canvas shows. On screen, a photo's point is at `scale * point + [x, y]` CSS pixels.

import { clamp } from "./boxes.js";
import { state } from "./state.js";

const MARGINS = { top: 66, bottom: 52, side: 16 }; // room for the tools and the hint
const MAX_SCALE = 32;
const LEAST_VISIBLE = 64;

export const view = { scale: 1, x: 0, y: 0, width: 0, height: 0, isFitted: true, onChange: () => {} };

export const toPhoto = ([x, y]) => [(x - view.x) / view.scale, (y - view.y) / view.scale];
/** Takes a point or a box. */
export const toScreen = (values, { scale, x, y } = view) =>
  values.map((value, index) => value * scale + (index % 2 ? y : x));
export const middle = () => [view.width / 2, (view.height + MARGINS.top - MARGINS.bottom) / 2];

function fittedScale() {
  const { width, height } = state.photo;
  return Math.min(
    MAX_SCALE,
    (view.width - 2 * MARGINS.side) / width,
    (view.height - MARGINS.top - MARGINS.bottom) / height,
  );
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
  const dx = clamp(x, MARGINS.side, view.width - MARGINS.side) - x;
  const dy = clamp(y, MARGINS.top, view.height - MARGINS.bottom) - y;
  if (Math.hypot(dx, dy) >= 1) pan(dx, dy);
}
