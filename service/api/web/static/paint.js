// Draws a photo and its shapes on a canvas, for the screen and for the downloaded picture alike.

import { boxesOf, centre, clamp, corners, grown } from "./boxes.js";
import { CHANGE_COLOURS, colourOf, INK, MARK_COLOURS } from "./colours.js";
import { outlineOf } from "./outlines.js";
import { scopeOf } from "./requests.js";
import { foundIn, nameOf } from "./results.js";
import { toScreen } from "./view.js";

const HALO = "#10141f80"; // under every line, so that it shows on any photo
const TAG_HEIGHT = 18;
const MAX_TAG_CHARS = 40;
const MAX_TAGS = 60;

/** `frame` is a view. `chosen` and `hovered` are shapes or null. */
export function paint(context, frame, photo, shapes, { chosen = null, hovered = null } = {}) {
  Object.assign(context, { font: "600 11px Inter, system-ui, sans-serif", textBaseline: "middle" });
  const whole = toScreen([0, 0, photo.width, photo.height], frame);
  const level =
    photo.levels.findLast((each) => each.width >= (whole[2] - whole[0]) * context.getTransform().a) ?? photo.levels[0];
  context.drawImage(level, ...toRect(whole));

  const inSight = (box) => box[2] >= 0 && box[3] >= 0 && box[0] <= frame.width && box[1] <= frame.height;
  const placed = shapes.map((shape) => ({ shape, boxes: boxesOf(shape).map((box) => toScreen(box, frame)) }));
  const shown = placed.filter(({ boxes }) => boxes.some(inSight));
  const ofKind = (...kinds) => shown.filter(({ shape }) => kinds.includes(shape.kind));
  const isDefining = (shape) => !shape.label || scopeOf(photo, shape) === "class";

  for (const { shape, boxes } of placed) if (shape.kind === "region") shadeOutside(context, whole, boxes[0]);
  for (const { box, label } of foundIn(photo)) {
    const polygons = outlineOf(photo, box);
    if (polygons && inSight(toScreen(box, frame))) drawPolygons(context, frame, polygons, colourOf(label));
  }
  for (const { shape, boxes } of ofKind("detection"))
    if (!outlineOf(photo, shape.box)?.length) drawDetection(context, boxes[0], colourOf(shape.label));
  const pairs = ofKind("interaction", "taught");
  const tags = [];
  for (const { shape, boxes } of pairs.toReversed()) {
    context.globalAlpha = chosen?.verb && shape !== chosen ? 0.2 : 1;
    drawPair(context, boxes, colourFor(shape));
  }
  context.globalAlpha = 1;
  for (const { shape, boxes } of ofKind("example", "negative", "region", "person", "object"))
    drawMark(context, boxes[0], shape, shape.kind === "example" && isDefining(shape));
  for (const { point, kind } of shapes) if (point) drawDot(context, toScreen(point, frame), MARK_COLOURS[kind], 5);

  for (const { shape, boxes } of shown.filter(({ shape }) => shape === chosen || shape === hovered)) {
    for (const box of boxes) outline(context, box, shape === chosen && !shape.verb ? "#fff" : colourFor(shape), 3);
    if (shape === hovered && shape !== chosen && !shape.verb) drawTag(context, tags, captionOf(shape), shape, boxes);
    if (shape === chosen && photo.marks.includes(shape) && shape.box)
      for (const corner of corners(boxes[0])) drawDot(context, corner, "#fff", 5);
  }
  for (const { shape, boxes } of worthATag(shown, chosen).slice(0, MAX_TAGS)) {
    drawTag(context, tags, captionOf(shape), shape, boxes);
  }
}

/** Tags say what colours cannot, and are left off boxes that they would bury. */
function worthATag(shown, chosen) {
  const detections = shown.filter(({ shape }) => shape.kind === "detection");
  const isMixed = detections.length <= MAX_TAGS && new Set(detections.map(({ shape }) => shape.label)).size > 1;
  return shown.filter(({ shape, boxes: [[x1, , x2]] }) => {
    if (shape.verb) return !chosen?.verb || shape === chosen;
    if (shape.kind === "detection") return isMixed && x2 - x1 >= 80;
    if (shape.kind === "example") return shape.label && !shape.id && x2 - x1 >= 44;
    return ["person", "object"].includes(shape.kind) && x2 - x1 >= 44;
  });
}

/** Each box that a correction changed gets a sign at its corner. One that is gone leaves a dashed trace. */
export function drawChanges(context, changes) {
  for (const [fate, shapes] of Object.entries(changes)) {
    for (const shape of shapes) {
      const box = toScreen(shape.box);
      context.setLineDash(fate === "removed" ? [4, 4] : []);
      if (fate === "removed") outline(context, box, CHANGE_COLOURS.removed, 1.5);
      context.setLineDash([]);
      const [x, y, radius] = [box[2], box[3], clamp((box[2] - box[0]) / 4, 3, 8)];
      const arm = radius / 2;
      const sign = {
        added: `M${x} ${y - arm}v${2 * arm}`,
        removed: "",
        relabelled: `M${x} ${y - arm}l${arm} ${arm}l${-arm} ${arm}`,
      }[fate];
      drawDot(context, [x, y], CHANGE_COLOURS[fate], radius);
      context.stroke(new Path2D(`M${x - arm} ${y}h${2 * arm}${sign}`));
    }
  }
}

export function drawCursor(context, [x, y]) {
  stroke(context, new Path2D(`M${x - 14} ${y}h10m8 0h10M${x} ${y - 14}v10m0 8v10`), "#fff", 2);
}

const colourFor = (shape) => MARK_COLOURS[shape.kind] ?? colourOf(shape.verb ?? shape.label);
const toRect = ([x1, y1, x2, y2]) => [x1, y1, x2 - x1, y2 - y1];

export function stroke(context, path, colour, lineWidth) {
  Object.assign(context, { strokeStyle: HALO, lineWidth: lineWidth + 2 }).stroke(path);
  Object.assign(context, { strokeStyle: colour, lineWidth }).stroke(path);
}

function outline(context, box, colour, lineWidth) {
  Object.assign(context, { strokeStyle: HALO, lineWidth: lineWidth + 2 }).strokeRect(...toRect(box));
  Object.assign(context, { strokeStyle: colour, lineWidth }).strokeRect(...toRect(box));
}

/** Plain rectangles, since a canvas draws thousands of those far faster than one path that holds them all. */
function drawDetection(context, box, colour) {
  const side = Math.min(box[2] - box[0], box[3] - box[1]);
  if (side >= 24) outline(context, box, colour, 2);
  else Object.assign(context, { strokeStyle: colour, lineWidth: side < 12 ? 1 : 1.5 }).strokeRect(...toRect(box));
}

function drawPolygons(context, frame, polygons, colour) {
  const path = new Path2D(polygons.map((ring) => `M${ring.map((point) => toScreen(point, frame)).join(" ")}Z`).join(""));
  Object.assign(context, { fillStyle: colour, globalAlpha: 0.25 }).fill(path);
  context.globalAlpha = 1;
  stroke(context, path, colour, 1.5);
}

/** A positive is counted, so it has its class's colour. One that defines the class has yellow round that. */
function drawMark(context, box, { kind, label }, isDefining) {
  context.setLineDash(["example", "negative"].includes(kind) ? [] : [7, 5]);
  if (isDefining) outline(context, grown(box, 2.5), MARK_COLOURS.example, 2);
  if (kind !== "example") outline(context, box, MARK_COLOURS[kind], 2);
  else if (label) outline(context, box, colourOf(label), isDefining ? 2 : 3.5);
  context.setLineDash([]);
  if (kind === "negative")
    stroke(context, new Path2D(`M${box[0]} ${box[3]}L${box[2]} ${box[1]}`), MARK_COLOURS.negative, 2);
}

function drawPair(context, boxes, colour) {
  for (const box of boxes) outline(context, box, colour, 2);
  if (boxes.length < 2) return;
  const [from, to] = boxes.map(centre);
  stroke(context, new Path2D(`M${from}L${to}`), colour, 2);
  drawDot(context, from, "#fff", 4);
  drawDot(context, to, colour, 4);
}

export function drawDot(context, [x, y], fillStyle, radius) {
  const dot = new Path2D();
  dot.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle }).fill(dot);
  Object.assign(context, { strokeStyle: INK, lineWidth: 1.5 }).stroke(dot);
}

function shadeOutside(context, whole, box) {
  const path = new Path2D();
  for (const each of [whole, box]) path.rect(...toRect(each));
  Object.assign(context, { fillStyle: "#10141f99" }).fill(path, "evenodd");
}

export function shortened(text) {
  const letters = [...text];
  return letters.length > MAX_TAG_CHARS ? `${letters.slice(0, MAX_TAG_CHARS).join("")}…` : text;
}

const captionOf = (shape) => `${shortened(nameOf(shape))} ${shape.score?.toFixed(2) ?? ""}`.trim();

/** Above the shape's first box. If one of the tags `taken` is there, a pair's moves down and any other gives way. */
function drawTag(context, taken, text, shape, [box]) {
  const width = context.measureText(text).width + 10;
  let [x, y] = [box[0] - 1, Math.max(box[1] - TAG_HEIGHT, Math.min(0, box[3]))];
  const isTaken = () =>
    taken.some((tag) => x < tag.x + tag.width && tag.x < x + width && Math.abs(tag.y - y) < TAG_HEIGHT);
  if (!shape.verb && isTaken()) return;
  while (isTaken()) y += TAG_HEIGHT + 1;
  taken.push({ x, y, width });
  context.beginPath();
  context.roundRect(x, y, width, TAG_HEIGHT, [4, 4, 4, 0]);
  Object.assign(context, { fillStyle: colourFor(shape) }).fill();
  Object.assign(context, { fillStyle: INK }).fillText(text, x + 5, y + TAG_HEIGHT / 2 + 0.5);
}
