// Draws lines and zones over a frame.

import { centre, clamp, distance } from "./boxes.js";
import { INK } from "./colours.js";
import { drawDot, shortened, stroke } from "./paint.js";

const ARROW = 34;

/** `scale` is from the frame's pixels to the screen's. A `draft` is not closed yet. */
export function paintPlaces(context, frame, scale, places, draft) {
  const [width, height] = [frame.width * scale, frame.height * scale];
  Object.assign(context, { font: "600 12px Inter, system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  context.drawImage(frame.picture, 0, 0, width, height);

  function tag(text, [x, y], fillStyle) {
    const half = context.measureText(text).width / 2 + 5;
    [x, y] = [clamp(x, half, width - half), clamp(y, 9, height - 9)];
    Object.assign(context, { fillStyle }).fillRect(x - half, y - 9, 2 * half, 18);
    Object.assign(context, { fillStyle: INK }).fillText(text, x, y);
  }

  /** Across a line that is drawn downwards, `in` is to the right. */
  function arrow([from, to], colour) {
    const [[x, y], length] = [centre([...from, ...to]), distance(from, to) || 1];
    const [inX, inY] = [(to[1] - from[1]) / length, (from[0] - to[0]) / length];
    const at = (ahead, aside = 0) => [x + ahead * inX - aside * inY, y + ahead * inY + aside * inX];
    stroke(context, new Path2D(`M${at(0)}L${at(ARROW)}M${at(ARROW - 8, 6)}L${at(ARROW)}L${at(ARROW - 8, -6)}`), colour, 2);
    tag("in", at(ARROW + 15), colour);
  }

  for (const place of draft ? [...places, draft] : places) {
    const { kind, name, colour } = place;
    const points = place.points.map((point) => point.map((value) => value * scale));
    const path = new Path2D(`M${points.join(" ")}${kind === "zone" && place !== draft ? "Z" : ""}`);
    Object.assign(context, { fillStyle: colour, globalAlpha: 0.2 }).fill(path, "evenodd");
    context.globalAlpha = 1;
    stroke(context, path, colour, 2);
    if (kind === "line" && points.length === 2) arrow(points, colour);
    for (const point of points) drawDot(context, point, "#fff", 5);
    if (place !== draft) tag(shortened(name), [points[0][0], points[0][1] - 18], colour);
  }
}
