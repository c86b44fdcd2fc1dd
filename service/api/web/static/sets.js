// The dialog that lists the stored prompt sets, shows their examples, and exports, imports and deletes them.

import * as api from "./api.js";
import { extentOf, within } from "./boxes.js";
import { ask, reporting, warn } from "./dialogs.js";
import { byId, drawCrop, joined, onFiles, plural, saveFile, setNote, setPressed, setText, syncList } from "./dom.js";
import { nameOf } from "./results.js";
import { dropSet, refreshSet, shapesOfSet, useSet } from "./set-in-use.js";
import { state } from "./state.js";

const MAX_ROWS = 200;
const CROPS_PER_PAGE = 48;
const FILE_SUFFIX = ".lookalike.json";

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

async function showDetail() {
  const { set, shapes, count } = shown;
  const photos = new Set(shapes.map((shape) => shape.image_sha256)).size;
  setText(byId("detail-name"), set.name);
  setText(
    byId("detail-facts"),
    joined(`${plural(shapes.length, "example")} on ${plural(photos, "photo")}`, `version ${set.version}`),
  );
  byId("more-crops").hidden = shapes.length <= count;
  const blank = [];
  syncList(byId("crops"), "crop-row", shapes.slice(0, count), (row, shape, isNew) => {
    const text = `${shape.negative ? "not " : ""}${nameOf(shape)}`;
    Object.assign(row, { title: text, className: shape.kind });
    setText(row.querySelector(".name"), text);
    Object.assign(row.querySelector("button"), {
      ariaLabel: `Delete ${text}`,
      onclick: reporting(() => deleteExample(shape, text)),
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

async function deleteExample(shape, text) {
  const { name } = shown.set;
  if (!(await agreed(`Delete this example of “${text}”?`, `It leaves the set “${name}” for good.`))) return;
  const set = await api.deleteExample(name, shape.id);
  if (state.set?.name === name) refreshSet(set);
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

/** The set is named after its file, so renaming the file is the way to make a copy. */
async function importSet([file]) {
  const name = file.name.replace(/(\.lookalike)?\.json$/i, "");
  const text = "Importing replaces all that it holds. To keep both, rename the file.";
  const replace = async () =>
    (await ask(`There is already a set named “${name}”`, text, { "Replace it": "danger" })) &&
    api.importSet(name, file, true);
  const set = await api.ifNameTaken(api.importSet(name, file, false), replace);
  if (!set) return;
  if (state.set?.name === name) useSet(set);
  warn(set.warnings);
  await list(name);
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
