// Colours on the photo. Yellow and red belong to examples and negatives, so no class gets them.

export const MARK_COLOURS = {
  example: "#ffd43b",
  taught: "#ffd43b",
  negative: "#ff5468",
  region: "#fff",
  person: "#fff",
  object: "#fff",
};
export const CHANGE_COLOURS = { added: "#51e58a", removed: "#ff8e99", relabelled: "#fff" };
export const INK = "#10141f";

const PALETTE = ["#2de0f0", "#f783e8", "#a4ee4a", "#ffa04d", "#a99bff", "#4be8a8", "#6fb0ff", "#f5c6c0"];
const byName = new Map();
let given = 0;

/** A class or a verb keeps the colour that it first got. */
export function colourOf(name) {
  if (!byName.has(name)) byName.set(name, PALETTE[given++ % PALETTE.length]);
  return byName.get(name);
}

export const passColour = (from, to) => byName.set(to, colourOf(from));
