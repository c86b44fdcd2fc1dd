// Outlines, which are fetched for the boxes on show and kept by box, so that a correction asks only for new ones.

import { around, holds } from "./boxes.js";
import { notify } from "./dialogs.js";
import { byId, setNote } from "./dom.js";
import { wordsFor } from "./errors.js";
import { findPatiently } from "./progress.js";
import { foundIn } from "./results.js";
import { derived, onUpdate, state, update } from "./state.js";

const BOXES_PER_CALL = 250;
const checkbox = byId("outlines");

export const wantsOutlines = () => state.outlines && state.mode === "objects";

/** A box's mask, area, polygons and rotated box, if they are wanted and have come. */
export const segmentOf = (photo, box) => (wantsOutlines() ? photo.outlines?.get(`${box}`) : undefined);
export const outlineOf = (photo, box) => segmentOf(photo, box)?.polygons;

export const unoutlined = derived((photo) =>
  wantsOutlines() && photo ? foundIn(photo).flatMap(({ box }) => (segmentOf(photo, box) ? [] : [box])) : [],
);

const segmentsIn = async (photo, boxes, signal) =>
  (await findPatiently("segment", photo.file, { boxes }, signal)).segments;

/** A job for the runner, if any box on show has no outline. */
export function outlineJob(photo) {
  const boxes = unoutlined(photo).slice(0, BOXES_PER_CALL);
  async function work(signal) {
    const added = (await segmentsIn(photo, boxes, signal)).map((segment, index) => [`${boxes[index]}`, segment]);
    return () => update({ outlines: new Map([...(photo.outlines ?? []), ...added]) }, photo);
  }
  const cancel = () => update({ outlines: false });
  function fail(error) {
    notify("warning", `Outlines are off. ${wordsFor(error)}`);
    cancel();
  }
  return boxes.length ? { photo, key: `outlines ${boxes}`, work, fail, cancel } : null;
}

/** The boxes that clicks became, each fitted to its object's outline, unless that would leave its click outside. */
export async function tightened(photo, boxes, clicks, signal) {
  if (!wantsOutlines() || !boxes.length) return boxes;
  return (await segmentsIn(photo, boxes, signal)).map(({ polygons }, index) => {
    const tight = around(...polygons.flat());
    return holds(tight, clicks[index].point) ? tight : boxes[index];
  });
}

onUpdate(() => {
  checkbox.checked = state.outlines;
  setNote(byId("outlines-note"), unoutlined(state.photo).length > 0 && "Outlining…");
});

checkbox.onchange = () => update({ outlines: checkbox.checked });
