// From marks, classes and the set in use to the fields of a request.

import { DEFAULT_LABEL, derived, state } from "./state.js";

export const ROUTES = { objects: "detect", interactions: "interactions" };

export const marksOf = (photo, ...kinds) => photo.marks.filter((mark) => kinds.includes(mark.kind));

/** By the field that they go in. */
export function promptMarks(photo) {
  const marks = marksOf(photo, "example", "negative");
  return { examples: marks.filter((mark) => mark.box), clicks: marks.filter((mark) => mark.point) };
}

export function exampleFields(photo) {
  const { examples, clicks } = promptMarks(photo);
  const fields = ({ kind, label, box, point }) => ({
    label,
    ...(box ? { box } : { point }),
    ...(kind === "negative" && { negative: true }),
  });
  return { examples: examples.map(fields), clicks: clicks.map(fields) };
}

/** The service starts a message with the field that it is about. Here that is one of the marks that were `sent`. */
export function readMessage(message, sent) {
  const [start, field, index] = message.match(/^(examples|clicks)\[(\d+)\](?:\.\w+)?/) ?? [];
  if (!start) return { text: message };
  return {
    mark: sent[field][index],
    text: (field === "clicks" ? "Your click" : "An example") + message.slice(start.length),
  };
}

/** How many positive examples each label has, on the open photos and in the set. */
export const exampleCounts = derived(() => {
  const counts = new Map(state.set?.exampleCounts);
  for (const { label } of state.photos.flatMap((photo) => marksOf(photo, "example")))
    counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
});

/** A class that has no example anywhere is looked for by its name. */
export const namedLabels = derived(() =>
  state.labels.filter((label) => label !== DEFAULT_LABEL && !exampleCounts().has(label)),
);

/** Without the image and a threshold. Null if there is nothing to look for. */
export const fieldsFor = derived((photo) => {
  const { examples, clicks } = exampleFields(photo);
  const boxesOf = (kind) => marksOf(photo, kind).map((mark) => mark.box);
  const prompt_set = state.set?.name;
  if (state.mode === "interactions") {
    return given({
      queries: state.queries,
      person_boxes: boxesOf("person"),
      object_boxes: boxesOf("object"),
      examples,
      prompt_set,
    });
  }
  if (!marksOf(photo, "example").length && !namedLabels().length && !state.set?.exampleCounts.size) return null;
  return given({ examples, clicks, classes: namedLabels(), prompt_set, region: boxesOf("region")[0] });
});

/** Equal keys get equal replies. */
export const keyFor = derived(
  (photo) => fieldsFor(photo) && JSON.stringify([state.mode, fieldsFor(photo), state.set?.stamp]),
);

const given = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value?.length));
