// Small means of filling the page. Users' text only ever goes in as `textContent` or an attribute's value.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const plural = (count, noun, nouns = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** Text that has not changed is left alone, or a screen reader would say it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Shows the element with this text, or hides it if there is none. */
export function setNote(element, text) {
  element.hidden = !text;
  setText(element, text || "");
}

export function setPressed(buttons, isPressed) {
  for (const button of buttons) button.ariaPressed = String(isPressed(button));
}

/** One row for each item. An item keeps its row from call to call, and so keeps the focus or a drag in progress. */
export function syncList(list, template, items, fill) {
  const rows = new Map([...list.children].map((row) => [row.item, row]));
  const wanted = new Set(items);
  for (const [item, row] of rows) if (!wanted.has(item)) row.remove();
  let next = list.firstElementChild;
  for (const item of wanted) {
    const row = rows.get(item) ?? Object.assign(fromTemplate(template), { item });
    if (row === next) next = next.nextElementSibling;
    else list.insertBefore(row, next);
    fill(row, item, !rows.has(item));
  }
}

/** Calls `take` with the files that the user picks, even the same ones twice. */
export function onFiles(input, take) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
}

export function saveFile(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Fills the canvas with one part of a picture, centred and in proportion. */
export function drawCrop(canvas, bitmap, [x1, y1, x2, y2] = [0, 0, bitmap.width, bitmap.height]) {
  const scale = Math.min(canvas.width / (x2 - x1), canvas.height / (y2 - y1));
  const [width, height] = [(x2 - x1) * scale, (y2 - y1) * scale];
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(
    bitmap,
    x1,
    y1,
    x2 - x1,
    y2 - y1,
    (canvas.width - width) / 2,
    (canvas.height - height) / 2,
    width,
    height,
  );
}
