// The `lookalike watch` command for some places. A place is a "line" or a "zone", with a `name` and `points`.

import { BASE_URL } from "./api.js";
import { namedLabels } from "./requests.js";
import { shell } from "./snippets.js";
import { state } from "./state.js";

export const MAX_PLACES = 64; // of each kind
export const MAX_CORNERS = 256;

/** With `=`, so that a value which starts with a dash is not taken for an option. */
const option = (name, value) => `--${name}=${shell(value)}`;

/** What the page is looking for, as options. Boxes on photos are not among them, until they are saved in a set. */
export function pagePrompts() {
  const set = state.set ? [option("prompt-set", state.set.name)] : [];
  if (state.mode === "objects") return [...set, ...namedLabels().map((label) => option("class", label))];
  const questions = state.queries.map(({ verb, object, absent, action }) =>
    option(action ? "action" : absent ? "absent" : "query", object ? `${verb}=${object}` : verb),
  );
  return [...set, ...(questions.length ? questions : ["--interactions"])];
}

function isFlat(points) {
  const [[x0, y0], ...rest] = points;
  const [x1, y1] = rest.find(([x, y]) => x !== x0 || y !== y0) ?? points[0];
  return points.every(([x, y]) => (x1 - x0) * (y - y0) === (y1 - y0) * (x - x0));
}

function faultOf({ kind, name, points }, index, places) {
  if (!name) return "Give every line and zone a name.";
  if (places.findIndex((other) => other.name === name) < index) return `Two of them are named “${name}”.`;
  if (kind === "line") return `${points[0]}` === `${points[1]}` && `The two ends of “${name}” are the same point.`;
  return isFlat(points) && `The corners of “${name}” lie on one line.`;
}

/** Why there is no command yet, if there is none. */
export function obstacleTo({ source, label, places }) {
  if (!places.length) return "Draw a line or a zone to get its command.";
  if (!source) return "Give the video's file name, or the camera's address.";
  if (!label && !pagePrompts().length) return "Say what to look for.";
  return places.map(faultOf).find(Boolean);
}

export const watchCommand = ({ source, label, places }) =>
  [
    `lookalike watch ${shell(source.replace(/^-(?=.)/, "./-"))}`,
    option("server", BASE_URL.slice(0, -1)),
    ...(pagePrompts().length ? pagePrompts() : [option("class", label)]),
    ...places.map(({ kind, name, points }) => option(kind, `${name}=${points}`)),
  ].join(" \\\n  ");
