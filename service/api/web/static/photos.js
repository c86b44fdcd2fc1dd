// Opening and closing photos, and the strip that lists them.

import { passColour } from "./colours.js";
import { notify, reporting } from "./dialogs.js";
import { byId, drawCrop, joined, onFiles, setNote, syncList } from "./dom.js";
import { foundIn, isAwaited, resultOf } from "./results.js";
import { setLabels } from "./set-in-use.js";
import { DEFAULT_LABEL, onUpdate, remember, state, update } from "./state.js";

const MAX_PHOTOS = 500;
const SAMPLE_EXAMPLE = { kind: "example", label: "washer", box: [367, 297, 433, 363] };

export const showPhoto = (photo) => update({ photo, selected: null });

function open(files, marks = []) {
  if (state.photos.length + files.length > MAX_PHOTOS) {
    return notify(
      "error",
      `The page holds up to ${MAX_PHOTOS} photos. For more, save a prompt set and run “lookalike label FOLDER”.`,
    );
  }
  const photos = files.map((file) => ({ file, marks, results: {} }));
  update({ photos: [...state.photos, ...photos] });
  showPhoto(photos[0]);
}

function close(photo) {
  const [index, photos] = [state.photos.indexOf(photo), state.photos.filter((other) => other !== photo)];
  remember();
  update({ photos });
  if (photo === state.photo) showPhoto(photos[index] ?? photos.at(-1) ?? null);
}

async function openSample() {
  const drawing = Object.assign(new Image(), { src: "web/sample.svg" });
  await drawing.decode();
  const canvas = new OffscreenCanvas(drawing.width, drawing.height);
  canvas.getContext("2d").drawImage(drawing, 0, 0);
  const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
  open([new File([blob], "sample.jpg")], [SAMPLE_EXAMPLE]);
  passColour(DEFAULT_LABEL, SAMPLE_EXAMPLE.label);
  setLabels(state.labels.filter((label) => label !== DEFAULT_LABEL).concat(SAMPLE_EXAMPLE.label));
}

function fillRow(row, photo) {
  const [pick, closer] = row.children;
  const result = resultOf(photo);
  const failed = Boolean(photo.error ?? (!isAwaited(photo) && result?.error));
  const count = result?.reply && `${foundIn(photo).length}${result.reply.truncated ? "+" : ""}`;
  setNote(row.querySelector(".badge"), failed ? "!" : isAwaited(photo) ? "…" : count);
  row.querySelector(".badge").classList.toggle("error", failed);
  if (photo.thumbnail && !row.isDrawn) drawCrop(row.querySelector("canvas"), photo.thumbnail);
  row.isDrawn = Boolean(photo.thumbnail);
  const isCurrent = String(photo === state.photo);
  if (isCurrent === "true" && pick.ariaCurrent !== isCurrent)
    row.parentElement.scrollTo({ left: row.offsetLeft - row.parentElement.clientWidth / 2 });
  Object.assign(pick, { title: photo.file.name, ariaCurrent: isCurrent, onclick: () => showPhoto(photo) });
  pick.ariaLabel = joined(photo.file.name, failed ? "failed" : count && `${count} found`);
  Object.assign(closer, { ariaLabel: `Close ${photo.file.name}`, onclick: () => close(photo) });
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

addEventListener("paste", ({ clipboardData }) => clipboardData.files.length && open([...clipboardData.files]));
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
