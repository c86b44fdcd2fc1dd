// The results on show, as files.

import { distance } from "./boxes.js";
import { reporting } from "./dialogs.js";
import { byId, plural, saveFile, setText } from "./dom.js";
import { segmentOf, unoutlined, wantsOutlines } from "./outlines.js";
import { picture } from "./picture.js";
import {
  countsIn,
  foundIn,
  isAwaited,
  leftOutOf,
  mainThreshold,
  resultOf,
  thresholdOf,
  whyNoCount,
} from "./results.js";
import { onUpdate, state, update } from "./state.js";

const CORNERS = ["x1", "y1", "x2", "y2"];
const BOX_COLUMNS = {
  objects: ["label", "score", ...CORNERS],
  interactions: [
    "verb",
    "object",
    "score",
    ...["person", "object"].flatMap((part) => CORNERS.map((corner) => `${part}_${corner}`)),
  ],
};
const MASK_COLUMNS = ["area", "length", "object_width", "polygons"];
const dialog = byId("downloads-dialog");

/** Why a photo has no result. It is never left out, or it would pass for one with nothing in it. */
const errorOf = (photo) =>
  photo.error ?? (resultOf(photo) ? (resultOf(photo).error ?? whyNoCount(photo)) : "nothing was looked for");

/** A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. */
function cell(value) {
  return typeof value === "string"
    ? `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`
    : String(value ?? "");
}

/** `rowsOf` gives the middle of a photo's rows. The byte-order mark makes Excel read UTF-8. */
function csv(columns, rowsOf) {
  const rows = state.photos.flatMap((photo) => {
    const row = (cells, error) => [
      photo.file.name,
      ...columns.map((_, index) => cells[index]),
      resultOf(photo)?.reply?.truncated,
      error,
    ];
    if (errorOf(photo)) return [row([], errorOf(photo))];
    const own = rowsOf(photo);
    return [
      ...(own.length ? own : [[]]).map((cells) => row(cells)),
      ...leftOutOf(photo).map((label) => row([label], "not looked for")),
    ];
  });
  const lines = [["file", ...columns, "truncated", "error"], ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  return new Blob(["\ufeff", ...lines], { type: "text/csv" });
}

function record(photo) {
  if (errorOf(photo)) return { file: photo.file.name, error: errorOf(photo) };
  const { click_boxes, ...reply } = resultOf(photo).reply;
  const found = foundIn(photo).map(({ kind, ...fields }) => ({ ...fields, ...segmentOf(photo, fields.box) }));
  const common = { file: photo.file.name, ...reply, threshold: mainThreshold() };
  if (state.mode === "interactions") return { ...common, interactions: found };
  const own = [...countsIn(photo).keys()].filter((label) => thresholdOf(label) !== mainThreshold());
  const thresholds = Object.fromEntries(own.map((label) => [label, thresholdOf(label)]));
  return { ...common, thresholds, counts: Object.fromEntries(countsIn(photo)), detections: found };
}

const stem = (photo) => photo.file.name.replace(/\.[^.]*$/, "");
const named = (suffix) => `${state.photos.length === 1 ? stem(state.photo) : "lookalike"}-${suffix}`;
const boxRow = ({ label, verb, object, absent, score, box, person_box, object_box }) =>
  box ? [label, score, ...box] : [absent ? `not ${verb}` : verb, object, score, ...person_box, ...(object_box ?? Array(4).fill(null))];

/** The length and the width are the sides of the rotated box. An empty mask has no measures. */
function maskCells({ area, rotated_box: corners, polygons } = {}) {
  if (!area) return [];
  const sides = [corners[0], corners[2]].map((corner) => Number(distance(corners[1], corner).toPrecision(6)));
  return [area, Math.max(...sides), Math.min(...sides), JSON.stringify(polygons)];
}

const FILES = {
  counts: () => [
    named("counts.csv"),
    csv(["label", "count"], (photo) => (countsIn(photo).size ? [...countsIn(photo)] : [[null, 0]])),
  ],
  boxes: () => [
    named("boxes.csv"),
    csv([...BOX_COLUMNS[state.mode], ...(wantsOutlines() ? MASK_COLUMNS : [])], (photo) =>
      foundIn(photo).map((shape) => [...boxRow(shape), ...maskCells(segmentOf(photo, shape.box))]),
    ),
  ],
  json: () => [
    named("results.json"),
    new Blob([JSON.stringify(state.photos.map(record))], { type: "application/json" }),
  ],
  picture: async () => [`${stem(state.photo)}-found.jpg`, await picture()],
};

onUpdate(() => {
  if (!state.photo) return;
  const isUnfinished = (photo) => isAwaited(photo) || (!photo.error && unoutlined(photo).length > 0);
  const awaited = state.photos.filter(isUnfinished).length;
  const without = state.photos.filter((photo) => !isAwaited(photo) && errorOf(photo)).length;
  const scope = state.photos.length === 1 ? "this photo" : `all ${state.photos.length} photos`;
  const gaps = without ? ` ${plural(without, "photo has", "photos have")} no result, and the files say why.` : "";
  byId("open-downloads").disabled = !state.photos.some(resultOf);
  setText(
    byId("downloads-scope"),
    awaited
      ? `Still working on ${plural(awaited, "photo")}…`
      : `The results for ${scope}, at the thresholds on show.${gaps}`,
  );
  for (const button of byId("downloads").children) {
    button.disabled =
      button.value === "picture"
        ? isUnfinished(state.photo) || Boolean(errorOf(state.photo)) || !state.photo.levels
        : state.photos.some(button.value === "counts" ? isAwaited : isUnfinished);
  }
});

byId("open-downloads").onclick = () => {
  dialog.showModal();
  update({ isDownloading: true });
};
dialog.onclose = () => update({ isDownloading: dialog.open });
for (const button of byId("downloads").children) {
  button.onclick = reporting(async () => {
    saveFile(...(await FILES[button.value]()));
    dialog.close();
  });
}
