// Opening and closing photos, and the strip that lists them.

import { getSample } from "./api.js";
import { passColour } from "./colours.js";
import { ask, notify, reporting } from "./dialogs.js";
import { byId, drawCrop, joined, onFiles, plural, setNote, syncList } from "./dom.js";
import { openPlaces } from "./places.js";
import { exampleCounts } from "./requests.js";
import { isAwaited, resultOf, totalOf } from "./results.js";
import { setLabels } from "./set-in-use.js";
import { DEFAULT_LABEL, onUpdate, remember, state, update } from "./state.js";

const MAX_PHOTOS = 500;
const SAMPLE_EXAMPLE = { kind: "example", label: "washer", scope: "class", box: [367, 297, 433, 363] };

export const showPhoto = (photo) => update({ photo, selected: null });

/** `origin` is "sample" or "pasted" for a photo that the user has no file of. */
function open(files, origin) {
  if (files.length === 1 && (files[0].type.startsWith("video/") || byId("places-dialog").open)) return openPlaces(files[0]);
  // The sample makes way, or its class would be given to the user's boxes, and its examples saved in their set.
  for (const photo of state.photos) if (photo.origin === "sample") remove(photo);
  openPhotos(files.map((file) => ({ file, origin, marks: [] })));
}

export function openPhotos(given, shown = 0) {
  if (state.photos.length + given.length > MAX_PHOTOS) {
    return notify(
      "error",
      `The page holds up to ${MAX_PHOTOS} photos. For more, save a prompt set and run “lookalike label FOLDER”.`,
    );
  }
  const photos = given.map((photo) => ({ ...photo, results: {} }));
  update({ photos: [...state.photos, ...photos] });
  showPhoto(photos[shown]);
}

async function close(photo) {
  const unsaved = photo.marks.filter((mark) => mark !== SAMPLE_EXAMPLE).length;
  const text = `It has ${plural(unsaved, "box", "boxes")} that you have not saved.`;
  if (unsaved && !(await ask(`Close ${photo.file.name}?`, text, { "Close it": "danger" }))) return;
  remove(photo);
}

function remove(photo) {
  const [index, photos] = [state.photos.indexOf(photo), state.photos.filter((other) => other !== photo)];
  remember();
  update({ photos });
  if (photo === state.photo) showPhoto(photos[index] ?? photos.at(-1) ?? null);
  const isLeftOver = (label) => photo.marks.some((mark) => mark.label === label) && !exampleCounts().has(label);
  if (photo.origin === "sample") setLabels(state.labels.filter((label) => !isLeftOver(label)));
}

async function openSample() {
  openPhotos([{ file: new File([await getSample()], "sample.jpg"), origin: "sample", marks: [SAMPLE_EXAMPLE] }]);
  passColour(DEFAULT_LABEL, SAMPLE_EXAMPLE.label);
  setLabels(state.labels.filter((label) => label !== DEFAULT_LABEL).concat(SAMPLE_EXAMPLE.label));
}

function fillRow(row, photo) {
  const [pick, closer] = row.children;
  const result = resultOf(photo);
  const failed = Boolean(photo.error ?? (!isAwaited(photo) && result?.error));
  const count = result?.reply && totalOf(photo);
  setNote(row.querySelector(".badge"), failed ? "!" : isAwaited(photo) ? "…" : count);
  row.querySelector(".badge").classList.toggle("error", failed);
  if (photo.thumbnail && !row.isDrawn) drawCrop(row.querySelector("canvas"), photo.thumbnail);
  row.isDrawn = Boolean(photo.thumbnail);
  const isCurrent = String(photo === state.photo);
  if (isCurrent === "true" && pick.ariaCurrent !== isCurrent)
    row.parentElement.scrollTo({
      left: row.offsetLeft - row.parentElement.clientWidth / 2,
      top: row.offsetTop - row.parentElement.clientHeight / 2,
    });
  Object.assign(pick, { title: photo.file.name, ariaCurrent: isCurrent, onclick: () => showPhoto(photo) });
  pick.ariaLabel = joined(photo.file.name, failed ? "failed" : count && `${count} found`);
  Object.assign(closer, { ariaLabel: `Close ${photo.file.name}`, onclick: reporting(() => close(photo)) });
}

onUpdate(() => {
  byId("welcome").hidden = Boolean(state.photo);
  byId("workspace").hidden = !state.photo;
  setNote(byId("welcome-set"), state.set && `The prompt set “${state.set.name}” will be applied to them.`);
  syncList(byId("photos"), "photo-row", state.photos, fillRow);
});

onFiles(byId("photo-files"), open);
for (const button of document.querySelectorAll("[data-opens-photos]"))
  button.onclick = () => byId("photo-files").click();
byId("try-sample").onclick = reporting(openSample);

addEventListener(
  "paste",
  ({ clipboardData }) => clipboardData.files.length && open([...clipboardData.files], "pasted"),
);
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    notify("error", "That is a folder. Drop the photos that are in it.");
  } else open([...event.dataTransfer.files]);
});
