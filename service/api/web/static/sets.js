// The dialog that lists the stored prompt sets, shows their examples, and exports, imports and deletes them.

import * as api from "./api.js";
import { extentOf, within } from "./boxes.js";
import { ask, askForSetName, reporting, warn } from "./dialogs.js";
import { byId, drawCrop, joined, onFiles, plural, saveFile, setNote, setPressed, setText, syncList } from "./dom.js";
import { bytesOf, PlainError, unless } from "./errors.js";
import { plainWarning } from "./requests.js";
import { nameOf } from "./results.js";
import { dropSet, refreshSet, shapesOfSet, useSet } from "./set-in-use.js";
import { state } from "./state.js";

const MAX_ROWS = 200;
const CROPS_PER_PAGE = 48;
const FILE_SUFFIX = ".lookalike.json";
const MAX_FILE_BYTES = 500 * 2 ** 20; // a browser has no longer text

const dialog = byId("sets-dialog");
let summaries = [];
let chosenName = null;
let shown = null; // the chosen set, its shapes, and how many of those are listed

async function list(name = chosenName ?? state.set?.name) {
  summaries = await api.listSets();
  if (!dialog.open) dialog.showModal();
  byId("no-sets").hidden = summaries.length > 0;
  byId("sets-browser").hidden = !summaries.length;
  await choose((summaries.find((summary) => summary.name === name) ?? summaries[0])?.name ?? null);
}

function showList() {
  const filter = byId("set-filter").value.toLowerCase();
  const matching = new Map(
    summaries.filter(({ name }) => name.toLowerCase().includes(filter)).map((summary) => [summary.name, summary]),
  );
  syncList(byId("sets"), "set-row", [...matching.keys()].slice(0, MAX_ROWS), (row, name) => {
    setText(row.querySelector(".name"), name);
    setText(
      row.querySelector(".source"),
      String(matching.get(name).example_count + matching.get(name).interaction_count),
    );
    setPressed(row.children, () => name === chosenName);
    row.firstElementChild.onclick = reporting(() => choose(name));
  });
  setNote(
    byId("more-sets"),
    matching.size > MAX_ROWS && `${plural(matching.size - MAX_ROWS, "more set")}. Type to narrow the list.`,
  );
}

async function choose(name) {
  [chosenName, shown] = [name, null];
  showList();
  byId("set-detail").hidden = true;
  const set = name && (await api.getSet(name));
  if (!set || name !== chosenName) return;
  const shapes = shapesOfSet(set).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  shown = { set, shapes, count: CROPS_PER_PAGE };
  byId("set-detail").hidden = false;
  await showDetail();
}

const captionOf = (shape) => `${shape.negative ? "not " : ""}${nameOf(shape)}`;

async function showDetail() {
  const { set, shapes, count } = shown;
  const photos = new Set(shapes.map((shape) => shape.image_sha256)).size;
  setText(byId("detail-name"), set.name);
  setText(
    byId("detail-facts"),
    joined(
      `${plural(shapes.length, "example")} on ${plural(photos, "photo")}`,
      set.classes.length && `by name: ${set.classes.join(", ")}`,
      `version ${set.version}`,
    ),
  );
  byId("more-crops").hidden = shapes.length <= count;
  const blank = [];
  syncList(byId("crops"), "crop-row", shapes.slice(0, count), (row, shape, isNew) => {
    const text = captionOf(shape);
    Object.assign(row, { title: text, className: shape.kind });
    setText(row.querySelector(".name"), text);
    Object.assign(row.querySelector("button"), {
      ariaLabel: `Delete ${text}`,
      onclick: reporting(() => deleteExample(shape)),
    });
    if (isNew) blank.push(row);
  });
  for (const [sha256, rows] of Map.groupBy(blank, (row) => row.item.image_sha256)) {
    if (!dialog.open || !rows.some((row) => row.isConnected)) continue;
    const { bitmap, ...size } = await api.storedPreview(set.name, sha256);
    for (const row of rows) {
      const box = within(extentOf(row.item), size).map((value) => (value * bitmap.width) / size.width);
      drawCrop(row.querySelector("canvas"), bitmap, box);
    }
    bitmap.close();
  }
}

const agreed = (title, text) => ask(title, text, { Delete: "danger" });

/** The set as it then is, or null if the user thinks better of it. */
export async function deleteFromSet(name, shape) {
  if (!(await agreed(`Delete this example of “${captionOf(shape)}”?`, `It leaves the set “${name}” for good.`)))
    return null;
  const set = await api.deleteExample(name, shape.id);
  if (state.set?.name === name) refreshSet(set);
  warn(set.warnings);
  return set;
}

async function deleteExample(shape) {
  const { name } = shown.set;
  const set = await deleteFromSet(name, shape);
  if (!set) return;
  Object.assign(
    summaries.find((summary) => summary.name === name),
    { example_count: set.examples.length, interaction_count: set.interactions.length },
  );
  showList();
  if (shown?.set.name !== name) return;
  shown = { ...shown, set, shapes: shown.shapes.filter((other) => other !== shape) };
  await showDetail();
}

async function deleteSet() {
  const { name } = shown.set;
  if (
    !(await agreed(
      `Delete the set “${name}”?`,
      "Its examples and photos go for good, for everyone who uses this service.",
    ))
  )
    return;
  await api.deleteSet(name);
  if (state.set?.name === name) dropSet();
  await list();
}

/** The name that the set had when it was exported, if the file has one. */
async function nameIn(file) {
  if (file.size > MAX_FILE_BYTES)
    throw new PlainError("That file is too large for the page. Use “lookalike prompts import”.");
  const content = await new Response(await bytesOf(file)).json().catch(() => null);
  if (content?.format !== "lookalike-prompt-set")
    throw new PlainError(`${file.name} is not an exported prompt set, or only a part of one.`);
  return content.name;
}

/** Null if the user thinks better of it. */
function importAs(name, file) {
  return unless("AlreadyExists", api.importSet(name, file, false), async () => {
    const text = "You can import this one under another name, or replace all that the other holds.";
    const answer = await ask(`There is already a set named “${name}”`, text, {
      "Replace it": "danger",
      "Keep both": "primary",
    });
    if (answer === "Replace it") return api.importSet(name, file, true);
    const other = answer && (await askForSetName("Import as", `${name} 2`));
    return other ? importAs(other, file) : null;
  });
}

async function importSet([file]) {
  const name = (await nameIn(file)) || (await askForSetName("Import as", ""));
  const set = name && (await importAs(name, file));
  if (!set) return;
  if (state.set?.name === set.name) useSet(set);
  warn(set.warnings.map(plainWarning));
  await list(set.name);
}

byId("open-sets").onclick = byId("choose-set").onclick = reporting(() => list());
byId("set-filter").oninput = showList;
byId("import-set").onclick = () => byId("set-file").click();
onFiles(byId("set-file"), reporting(importSet));
byId("delete-set").onclick = reporting(deleteSet);
byId("export-set").onclick = reporting(async () =>
  saveFile(shown.set.name + FILE_SUFFIX, await api.exportSet(shown.set.name)),
);
byId("more-crops").onclick = reporting(() => {
  shown.count += CROPS_PER_PAGE;
  return showDetail();
});
byId("use-set").onclick = () => {
  useSet(shown.set);
  dialog.close();
};
