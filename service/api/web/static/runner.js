// Brings the photos up to date with what the user wants, one call at a time, the photo on show first.
//
// After every update it works out the most urgent job. If that is not the one in progress, that one is aborted and its
// reply never applied, so a stale reply cannot overwrite a newer one.

import * as api from "./api.js";
import { notify } from "./dialogs.js";
import { byId } from "./dom.js";
import { bytesOf, wordsFor } from "./errors.js";
import { outlineJob, tightened } from "./outlines.js";
import { findPatiently } from "./progress.js";
import { fieldsFor, keyFor, markAt, promptMarks, ROUTES } from "./requests.js";
import { ALL_RESULTS, floorThreshold, isAwaited } from "./results.js";
import { fetchSet, followSet, takeLearnt } from "./set-in-use.js";
import { onUpdate, state, update } from "./state.js";

const THUMBNAIL_SIDE = 160;
const SMALLEST_LEVEL_SIDE = 1024;
const MAX_COPIED_BYTES = 2 ** 29; // beyond this, a photo is copied only once it is shown

let running = null;

onUpdate(() => {
  const job = nextJob();
  if (job?.photo === running?.photo && job?.key === running?.key) return;
  running?.controller.abort();
  running = job && { ...job, controller: new AbortController() };
  if (running) run(running);
});

async function run(job) {
  const apply = await job.work(job.controller.signal).catch((error) => () => job.fail(error));
  if (running !== job) return;
  running = null;
  apply();
}

function nextJob() {
  const [photo, readable] = [state.photo, state.photos.filter((each) => !each.error)];
  if (photo && !photo.error) {
    if (!photo.levels) return previewJob(photo, "full");
    if (isAwaited(photo)) return findJob(photo);
    if (outlineJob(photo)) return outlineJob(photo);
  }
  const [unseen, stale] = [readable.find((each) => !each.thumbnail), readable.find(isAwaited)];
  if (unseen || stale) return unseen ? previewJob(unseen, "thumbnail") : findJob(stale);
  return (state.isDownloading && readable.values().map(outlineJob).find(Boolean)) || null;
}

/** A job's `work` changes nothing. It returns the function that does. */
function previewJob(photo, size) {
  async function work(signal) {
    const defaults =
      state.defaults ??
      (await api
        .getModel(signal)
        .then((model) => ({ objects: model.threshold, interactions: model.interaction_threshold })));
    const knownNames = state.knownNames ?? new Set(await api.getClassNames(signal));
    const { bitmap, ...facts } = await api.preview(photo.file, size, signal);
    const levels = size === "full" ? await halvings(bitmap) : null;
    const thumbnail = await resized(levels?.at(-1) ?? bitmap, THUMBNAIL_SIDE);
    const file = await copyOf(photo, size === "full");
    return () => {
      update({ defaults, knownNames });
      // Only one photo's pixels are kept, so that hundreds can be open.
      for (const other of levels ? new Set([...state.photos, ...state.history.flatMap((step) => step.photos)]) : []) {
        other.levels?.forEach((level) => level.close());
        other.levels = null;
      }
      update({ ...facts, ...file, levels, thumbnail }, photo);
    };
  }
  return { photo, key: size, work, fail: (error) => update({ error: wordsFor(error) }, photo) };
}

/** The page keeps its own copy of a file, so that nothing is lost when the one on disk is moved or changed. */
async function copyOf({ file, isCopied }, isShown) {
  const copiedBytes = state.photos.reduce((sum, photo) => sum + (photo.isCopied ? photo.file.size : 0), 0);
  if (isCopied || (!isShown && copiedBytes > MAX_COPIED_BYTES)) return {};
  return { file: new File([await bytesOf(file)], file.name), isCopied: true };
}

/** Drawing from the nearest size is both faster and smoother than shrinking a large photo for every frame. */
async function halvings(bitmap) {
  if (Math.max(bitmap.width, bitmap.height) <= SMALLEST_LEVEL_SIDE) return [bitmap];
  return [bitmap, ...(await halvings(await resized(bitmap, Math.max(bitmap.width, bitmap.height) / 2)))];
}

function resized(bitmap, longSide) {
  const scale = longSide / Math.max(bitmap.width, bitmap.height);
  const [resizeWidth, resizeHeight] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  return createImageBitmap(bitmap, { resizeWidth, resizeHeight, resizeQuality: "medium" });
}

function findJob(photo) {
  const [{ mode, set }, key, floor] = [state, keyFor(photo), floorThreshold()];
  const fields = { ...fieldsFor(photo), threshold: floor, max_detections: ALL_RESULTS };
  const sent = promptMarks(photo);
  const store = (result) =>
    update({ results: { ...photo.results, [mode]: { key: keyFor(photo), floor, ...result } } }, photo);

  async function work(signal) {
    const answer = await findPatiently(ROUTES[mode], photo.file, fields, signal).catch((error) => {
      if (!set || error.kind !== "NotFound") throw error;
    });
    if (!answer) return () => followSet(null);
    const { detections, interactions, ...reply } = answer;
    const hasSetChanged = set && reply.prompt_set_version !== set.version;
    const changedSet = hasSetChanged && (await fetchSet(set.name, signal));
    const learnt = set && !hasSetChanged && !set.learnt && (await api.getLearntThresholds(set.name, signal));
    const kind = detections ? "detection" : "interaction";
    const boxes = await tightened(photo, reply.click_boxes ?? [], sent.clicks, signal);
    return () => {
      // In place, so that a click stays the same mark for an undo, or for a save that is in progress.
      boxes.forEach((box, index) => update({ box, point: null }, sent.clicks[index]));
      const isStale = boxes.some((box, index) => box !== reply.click_boxes[index]);
      const shapes = (detections ?? interactions).map((found) => ({ ...found, kind }));
      store({ reply, sent, shapes, ...(isStale && { key }) });
      const unknown = fields.classes?.filter((label) => !Object.hasOwn(reply.counts, label));
      update({ unknownNames: state.unknownNames.union(new Set(unknown)) });
      if (learnt) takeLearnt(learnt);
      // Every photo is then looked at again, this one included.
      if (hasSetChanged) followSet(changedSet);
    };
  }

  /** A click that is refused would block every later call, so it goes. */
  function fail(error) {
    const mark = markAt(error.field, sent);
    if (!mark?.point) return store({ error: wordsFor(error) });
    notify("warning", "Your click found no object. Drag a box round it instead.");
    update({ marks: photo.marks.filter((other) => other !== mark) }, photo);
    if (state.correction?.mark === mark) update({ correction: null });
  }
  return { photo, key: `${key} ${floor}`, work, fail };
}

/** Stops the search on every photo that waits for one. The marks stay, and a change to them starts it again. */
function cancel() {
  if (running?.cancel) return running.cancel();
  for (const photo of state.photos.filter(isAwaited)) {
    const result = { key: keyFor(photo), floor: 0, error: "The search was cancelled.", isCancelled: true };
    update({ results: { ...photo.results, [state.mode]: result } }, photo);
  }
}

byId("cancel").onclick = cancel;

export function retry() {
  for (const photo of state.photos) {
    const results = Object.fromEntries(Object.entries(photo.results).filter(([, result]) => !result.error));
    update({ error: null, results }, photo);
  }
}
