// Outlines, which are fetched for the boxes on show and kept by box, so that a correction asks only for new ones.

import * as api from "./api.js";
import { around, holds } from "./boxes.js";
import { notify } from "./dialogs.js";
import { byId, setNote } from "./dom.js";
import { wordsFor } from "./errors.js";
import { foundIn } from "./results.js";
import { derived, onUpdate, state, update } from "./state.js";

const BOXES_PER_CALL = 250;
const MODEL_POLL_MS = 2000;
const checkbox = byId("outlines");

const isOn = () => state.outlines && state.mode === "objects";

/** A box's polygons, if they are wanted and have come. */
export const outlineOf = (photo, box) => isOn() && photo.outlines?.get(`${box}`);

export const unoutlined = derived((photo) =>
  isOn() && photo?.levels ? foundIn(photo).flatMap(({ box }) => (outlineOf(photo, box) ? [] : [box])) : [],
);

/** Waits while the service fetches its model. */
async function polygonsIn(photo, boxes, signal) {
  for (;;) {
    try {
      return (await api.find("segment", photo.file, { boxes }, signal)).segments.map(({ polygons }) => polygons);
    } catch (error) {
      if (error.kind !== "ModelLoading") throw error;
      update({ awaitsMaskModel: true });
      await new Promise((resolve) => setTimeout(resolve, MODEL_POLL_MS));
    }
  }
}

/** A job for the runner, if any box on show has no outline. */
export function outlineJob(photo) {
  const boxes = unoutlined(photo).slice(0, BOXES_PER_CALL);
  async function work(signal) {
    const added = (await polygonsIn(photo, boxes, signal)).map((polygons, index) => [`${boxes[index]}`, polygons]);
    return () => {
      update({ outlines: new Map([...(photo.outlines ?? []), ...added]) }, photo);
      update({ awaitsMaskModel: false });
    };
  }
  function fail(error) {
    notify("warning", `Outlines are off. ${wordsFor(error)}`);
    update({ outlines: false, awaitsMaskModel: false });
  }
  return boxes.length ? { photo, key: `outlines ${boxes}`, work, fail } : null;
}

/** The boxes that clicks became, each fitted to its object's outline, unless that would leave its click outside. */
export async function tightened(photo, boxes, clicks, signal) {
  if (!isOn() || !boxes.length) return boxes;
  return (await polygonsIn(photo, boxes, signal)).map((polygons, index) => {
    const tight = around(...polygons.flat());
    return holds(tight, clicks[index].point) ? tight : boxes[index];
  });
}

onUpdate(() => {
  checkbox.checked = state.outlines;
  const note = state.awaitsMaskModel ? "Fetching the model for outlines, which happens once…" : "Outlining…";
  setNote(byId("outlines-note"), unoutlined(state.photo).length > 0 && note);
});

checkbox.onchange = () => update({ outlines: checkbox.checked });
