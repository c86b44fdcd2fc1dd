// The dialog in which lines and zones are drawn on a frame, for `lookalike watch`.

import { usesKey } from "./api.js";
import { distance, within } from "./boxes.js";
import { colourOf } from "./colours.js";
import { notify, reporting } from "./dialogs.js";
import { byId, onFiles, setNote, setPressed, setText, syncList } from "./dom.js";
import { paintPlaces } from "./paint-places.js";
import { copyText } from "./snippets.js";
import { openFrame } from "./video-frame.js";
import { MAX_CORNERS, MAX_PLACES, obstacleTo, pagePrompts, watchCommand } from "./watch-command.js";

const REACH = 12; // on screen
const HINTS = {
  line: "Drag a line, or click its two ends. The arrow shows which way counts as “in”.",
  zone: "Click each corner, and then the first one again.",
};
const [dialog, canvas, seek] = ["places-dialog", "places-canvas", "places-time"].map(byId);
const kinds = byId("place-kinds").children;

let frame = null;
let places = [];
let kind = "line";
let draft = null;
let held = null; // the point that is being dragged

const scale = () => canvas.clientWidth / frame.width;
const isNear = (a, b) => distance(a, b) * scale() <= REACH;
const pointOf = ({ offsetX, offsetY }) => within([offsetX / scale(), offsetY / scale()], frame).map(Math.round);

function fillRow(row, place, isNew) {
  const [swatch, name, flip, remove] = row.children;
  swatch.style.background = place.colour;
  if (isNew) name.value = place.name;
  name.ariaLabel = `Name of the ${place.kind}`;
  name.oninput = showing(() => (place.name = name.value.trim()));
  Object.assign(flip, { hidden: place.kind !== "line", onclick: showing(() => place.points.reverse()) });
  remove.ariaLabel = `Remove ${place.name}`;
  remove.onclick = showing(() => (places = places.filter((other) => other !== place)));
}

function show() {
  byId("places-empty").hidden = Boolean(frame);
  byId("places-editor").hidden = !frame;
  if (!frame) return;
  setPressed(kinds, (button) => button.value === kind);
  setText(byId("places-hint"), `${HINTS[kind]} Drag a dot to move it.`);
  syncList(byId("places"), "place-row", places, fillRow);
  byId("places-label").parentElement.hidden = pagePrompts().length > 0;

  const job = { source: byId("places-source").value.trim(), label: byId("places-label").value.trim(), places };
  const obstacle = obstacleTo(job);
  const advice = `Run it in the video's folder${usesKey() ? ", with LOOKALIKE_API_KEY set" : ""}.`;
  setNote(byId("places-code"), !obstacle && watchCommand(job));
  setText(byId("places-note"), obstacle || `${advice} It is for frames of ${frame.width} × ${frame.height}.`);
  byId("copy-places").disabled = Boolean(obstacle);

  canvas.style.setProperty("--shape", frame.width / frame.height);
  const density = scale() * devicePixelRatio;
  Object.assign(canvas, { width: frame.width * density, height: frame.height * density });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  paintPlaces(context, frame, scale(), places, draft);
}

const showing = (change) => (event) => {
  change(event);
  show();
};

function begin(point) {
  if (places.filter((place) => place.kind === kind).length >= MAX_PLACES)
    return notify("warning", `A command takes up to ${MAX_PLACES} ${kind}s.`);
  let number = 1;
  while (places.some(({ name }) => name === `${kind} ${number}`)) number += 1;
  draft = { kind, name: `${kind} ${number}`, colour: colourOf(`${kind} ${number}`), points: [point] };
  if (kind === "line") draft.points.push((held = [...point]));
}

function finish() {
  [places, draft] = [[...places, draft], null];
}

function press(event) {
  if (event.button) return;
  canvas.setPointerCapture(event.pointerId);
  const point = pointOf(event);
  if (!draft) {
    held = places.flatMap(({ points }) => points).findLast((other) => isNear(other, point));
    if (!held) begin(point);
  } else if (kind === "line") held = draft.points[1] = point;
  else {
    const isRepeat = [draft.points[0], draft.points.at(-1)].some((other) => isNear(other, point));
    if (!isRepeat) draft.points.push((held = point));
    if ((isRepeat && draft.points.length >= 3) || draft.points.length === MAX_CORNERS) finish();
  }
}

function release() {
  held = null;
  if (draft?.kind === "line" && !isNear(...draft.points)) finish();
}

/** What was drawn keeps its place in the picture, should the new file have another size. */
export const openPlaces = reporting(async (file) => {
  if (!dialog.open) dialog.showModal();
  show();
  if (!file) return;
  const opened = await openFrame(file);
  for (const place of places) {
    const moved = ([x, y]) => [(x * opened.width) / frame.width, (y * opened.height) / frame.height];
    place.points = place.points.map((point) => moved(point).map(Math.round));
  }
  frame?.close();
  [frame, draft] = [opened, null];
  const { video } = frame;
  seek.hidden = !Number.isFinite(video?.duration);
  if (video) video.onseeked = show;
  // A number alone would name a camera, and a tilde a home folder.
  byId("places-source").value = video ? file.name.replace(/^(?=\d+$|~)/, "./") : "";
  seek.value = 0;
  show();
});

canvas.onpointerdown = showing(press);
canvas.onpointermove = (event) => {
  if (!held) return;
  Object.assign(held, pointOf(event));
  show();
};
canvas.onpointerup = canvas.onpointercancel = showing(release);
dialog.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !draft) return;
  event.preventDefault();
  draft = held = null;
  show();
});
seek.oninput = () => (frame.video.currentTime = seek.value * frame.video.duration);
for (const button of kinds) button.onclick = showing(() => ([kind, draft] = [button.value, null]));
byId("places-source").oninput = byId("places-label").oninput = show;
byId("copy-places").onclick = () => copyText(byId("places-code"));
byId("open-places").onclick = () => openPlaces();
byId("choose-video").onclick = () => byId("video-file").click();
onFiles(byId("video-file"), ([file]) => openPlaces(file));
addEventListener("resize", () => dialog.open && show());
