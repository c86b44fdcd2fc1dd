// The photo on show as a file, with its results and its region drawn, and the counts as a legend beneath.

import { colourOf, INK } from "./colours.js";
import { joined } from "./dom.js";
import { paint, shortened } from "./paint.js";
import { marksOf } from "./requests.js";
import { countsIn, foundIn, nameOf, resultOf, totalOf } from "./results.js";
import { state } from "./state.js";

const PICTURE_SIDE = 1400; // lines and text are as large as if the picture were shown at this size
const LEAST_WIDTH = 700;
const [MARGIN, LINE, SWATCH] = [20, 32, 16];
const MAX_ENTRIES = 60;
const font = (pixels) => `600 ${pixels}px Inter, system-ui, sans-serif`;

/** Each has a place under the photo. The most frequent come first. */
function legendOf(photo, width) {
  const ruler = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font: font(17) });
  const verbs = new Map(foundIn(photo).map((shape) => [nameOf(shape), shape.verb]));
  const counts = [...countsIn(photo)].sort(([, a], [, b]) => b - a);
  const entries = counts.slice(0, MAX_ENTRIES).map(([name, count]) => ({
    text: `${shortened(name)}: ${count.toLocaleString("en")}`,
    colour: colourOf(verbs.get(name) ?? name),
  }));
  if (counts.length > MAX_ENTRIES) entries.push({ text: `and ${counts.length - MAX_ENTRIES} more`, colour: INK });
  let [x, y] = [MARGIN, MARGIN + 1.5 * LINE];
  return entries.map((entry) => {
    const length = 1.5 * SWATCH + ruler.measureText(entry.text).width;
    if (x > MARGIN && x + length > width - MARGIN) [x, y] = [MARGIN, y + LINE];
    const placed = { ...entry, x, y };
    x += length + 1.5 * MARGIN;
    return placed;
  });
}

export function picture() {
  const { photo, mode } = state;
  const scale = PICTURE_SIDE / Math.max(photo.width, photo.height);
  const density = Math.max(1, photo.levels[0].width / (photo.width * scale));
  const frame = { scale, x: 0, y: 0, width: photo.width * scale, height: photo.height * scale };
  const width = Math.max(frame.width, LEAST_WIDTH);
  const legend = legendOf(photo, width);
  const height = frame.height + (legend.at(-1)?.y ?? LINE) + LINE;
  const canvas = new OffscreenCanvas(...[width, height].map((side) => Math.ceil(side * density - 0.01)));
  const context = canvas.getContext("2d");
  const fill = (fillStyle, ...rect) => Object.assign(context, { fillStyle }).fillRect(...rect);
  const write = (text, pixels, x, y) =>
    Object.assign(context, { fillStyle: "#fff", font: font(pixels) }).fillText(
      text,
      x,
      frame.height + y,
      width - 2 * MARGIN,
    );

  context.scale(density, density);
  const region = mode === "objects" ? marksOf(photo, "region") : [];
  paint(context, frame, photo, [...region, ...foundIn(photo)]);
  fill(INK, 0, frame.height, width + 1, height);
  fill(INK, frame.width, 0, width, height);
  const total = `${totalOf(photo)} found${region.length ? " in the region" : ""}`;
  write(
    joined(total, resultOf(photo).reply.truncated && "a cap was reached", shortened(photo.file.name)),
    22,
    MARGIN,
    LINE,
  );
  for (const { text, colour, x, y } of legend) {
    fill(colour, x, frame.height + y - SWATCH / 2, SWATCH, SWATCH);
    write(text, 17, x + 1.5 * SWATCH, y);
  }
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
}
