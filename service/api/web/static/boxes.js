// Geometry. A box is [x1, y1, x2, y2] and a point is [x, y].

export const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
export const centre = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
export const corners = ([x1, y1, x2, y2]) => [
  [x1, y1],
  [x2, y1],
  [x2, y2],
  [x1, y2],
];
export const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);
export const grown = ([x1, y1, x2, y2], margin) => [x1 - margin, y1 - margin, x2 + margin, y2 + margin];
export const holds = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function iou(a, b) {
  const overlap = (axis) => Math.max(0, Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]));
  const both = overlap(0) * overlap(1);
  return both && both / (area(a) + area(b) - both);
}

/** A function that gives the shape, of those that it `accepts`, which overlaps a box most, and at least so much. */
export function matcher(shapes) {
  const sorted = shapes.toSorted((a, b) => a.box[0] - b.box[0]);
  return (box, leastIou, accepts = () => true) => {
    // Further left, a box would have to be too wide to overlap enough. So thousands are matched at once.
    const left = box[2] - (box[2] - box[0]) / leastIou;
    let [low, high, best, most] = [0, sorted.length, null, leastIou];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle].box[0] < left) low = middle + 1;
      else high = middle;
    }
    for (; sorted[low]?.box[0] < box[2]; low += 1) {
      const overlap = iou(box, sorted[low].box);
      if (overlap >= most && accepts(sorted[low])) [best, most] = [sorted[low], overlap];
    }
    return best;
  };
}

/** The smallest box round these points. */
export function around(...points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** A box or a point, brought inside the photo and rounded to a tenth of a pixel. */
export const within = (values, { width, height }) =>
  values.map((value, index) => Math.round(10 * clamp(value, 0, index % 2 ? height : width)) / 10);

/** An interaction has one or two boxes, and a click has none yet. */
export const boxesOf = (shape) =>
  shape.person_box ? [shape.person_box, shape.object_box].filter(Boolean) : shape.box ? [shape.box] : [];
export const extentOf = (shape) => (shape.point ? around(shape.point) : around(...boxesOf(shape).flatMap(corners)));
