// Asking who does what, the list of answers, and teaching a new interaction.

import { colourOf } from "./colours.js";
import { fillIn } from "./dialogs.js";
import { byId, plural, setNote, setPressed, setText, syncList } from "./dom.js";
import { pointOut, setMark } from "./editing.js";
import { marksOf } from "./requests.js";
import { foundIn, nameOf, selection } from "./results.js";
import { onUpdate, state, update } from "./state.js";

const MAX_ROWS = 200;

/** The selected result, or else the one person and one object that are boxed. */
function pairToTeach() {
  if (selection()?.kind === "interaction" && selection().object_box) return selection();
  const [people, objects] = ["person", "object"].map((kind) => marksOf(state.photo, kind));
  return people.length === 1 && objects.length === 1 ? { person_box: people[0].box, object_box: objects[0].box } : null;
}

async function teach() {
  const { person_box, object_box, verb = "", object = "" } = pairToTeach();
  const names = await fillIn(byId("teach-dialog"), { verb, object });
  if (!names) return;
  const drawn = (mark) => mark.box === person_box || mark.box === object_box;
  setMark({ kind: "taught", verb: names.verb.trim(), object: names.object.trim(), person_box, object_box });
  update({ marks: state.photo.marks.filter((mark) => !drawn(mark)) }, state.photo);
}

function fillQuery(row, query) {
  const text = nameOf(query);
  setText(row.firstElementChild, text);
  row.lastElementChild.ariaLabel = `Remove ${text}`;
  row.lastElementChild.onclick = () => update({ queries: state.queries.filter((other) => other !== query) });
}

function fillResult(row, shape) {
  row.querySelector(".swatch").style.background = colourOf(shape.verb);
  setText(row.querySelector(".name"), nameOf(shape));
  setText(row.querySelector(".tally"), shape.score.toFixed(2));
  setPressed(row.children, () => shape === selection());
  row.firstElementChild.onclick = () => (shape === selection() ? update({ selected: null }) : pointOut(shape));
}

onUpdate(() => {
  if (!state.photo || state.mode !== "interactions") return;
  const found = foundIn(state.photo);
  const source = state.set?.shapes.some((shape) => shape.kind === "taught")
    ? "what the set teaches"
    : "every interaction that the model knows";
  syncList(byId("queries"), "query-row", state.queries, fillQuery);
  setNote(byId("default-queries"), !state.queries.length && `With no question, it looks for ${source}.`);
  syncList(byId("interactions"), "interaction-row", found.slice(0, MAX_ROWS), fillResult);
  setNote(
    byId("more-interactions"),
    found.length > MAX_ROWS && `Downloads also have the ${plural(found.length - MAX_ROWS, "weaker one")}.`,
  );
  byId("teach").hidden = !pairToTeach();
  byId("teach-hint").hidden = Boolean(pairToTeach());
});

byId("teach").onclick = teach;

/** "not" before a verb asks who is not doing it. */
function ask(event) {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(event.target));
  const [typed, object] = [(fields.verb ?? fields.action).trim(), fields.object?.trim()];
  const verb = typed.replace(/^not\s+/i, "");
  const kind = verb === typed ? fields.action && { action: true } : { absent: true };
  const query = { verb, ...(object && { object }), ...kind };
  const isNew = !state.queries.some((other) => nameOf(other) === nameOf(query));
  if (verb && isNew) update({ queries: [...state.queries, query] });
  event.target.reset();
}

byId("add-query").onsubmit = byId("add-action").onsubmit = ask;
