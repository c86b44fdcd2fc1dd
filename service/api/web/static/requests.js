// From marks, classes and the set in use to the fields of a request.

import { derived, state } from "./state.js";

export const ROUTES = { objects: "detect", interactions: "interactions" };

export const marksOf = (photo, ...kinds) => photo.marks.filter((mark) => kinds.includes(mark.kind));

/** Whether any class but this is looked for on the photo. This one may then be corrections, with no example. */
export const hasOthers = (photo, label) =>
  [...marksOf(photo, "example").map((mark) => mark.label), ...state.names, ...(state.set?.labels ?? [])].some(
    (other) => other !== label,
  );

/** By label, the positive that must define its class on this photo, since no other there or in the set does. */
export const anchorsIn = derived((photo) => {
  const anchors = new Map();
  for (const [label, marks] of Map.groupBy(marksOf(photo, "example"), (mark) => mark.label)) {
    const defining = marks.filter((mark) => mark.scope === "class");
    const standIn = marks.find((mark) => mark.scope !== "self") ?? marks[0];
    const anchor = defining[0] ?? (!hasOthers(photo, label) && standIn);
    if (anchor && defining.length <= 1 && !state.set?.definedLabels.has(label)) anchors.set(label, anchor);
  }
  return anchors;
});

export const scopeOf = (photo, mark) => (anchorsIn(photo).get(mark.label) === mark ? "class" : mark.scope);

/** Whether a further positive of this label is a correction. */
export const isDefined = (photo, label) =>
  state.set?.definedLabels.has(label) || marksOf(photo, "example").some((mark) => mark.label === label);

/** By the field that they go in. */
export function promptMarks(photo) {
  const marks = marksOf(photo, "example", "negative");
  return { examples: marks.filter((mark) => mark.box), clicks: marks.filter((mark) => mark.point) };
}

export function exampleFields(photo) {
  const { examples, clicks } = promptMarks(photo);
  const fields = (mark) => ({
    label: mark.label,
    ...(mark.box ? { box: mark.box } : { point: mark.point }),
    ...(mark.kind === "negative" && { negative: true }),
    scope: scopeOf(photo, mark),
  });
  return { examples: examples.map(fields), clicks: clicks.map(fields) };
}

/** The mark that a place in a request, such as `clicks[2].point`, stands for, among those that were `sent`. */
export function markAt(place, sent) {
  const [, field, index] = place?.match(/^(examples|clicks)\[(\d+)\]/) ?? [];
  return sent[field]?.[index];
}

/** A warning about an example starts with its place in the request, which means nothing to someone who drew it. */
export const plainWarning = (warning) =>
  warning
    .replaceAll("`", "")
    .replace(/^images\[\d+\]: /, "")
    .replace(/^(?:images\[\d+\]\.)?(examples|clicks)\[\d+\]/, (_, field) =>
      field === "clicks" ? "Your click" : "An example",
    );

/** How many positive examples each label has, on the open photos and in the set. */
export const exampleCounts = derived(() => {
  const counts = new Map(state.set?.exampleCounts);
  for (const { label } of state.photos.flatMap((photo) => marksOf(photo, "example")))
    counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
});

/** The classes that the user gave by name and the set lacks. An unknown name was only a label for its examples. */
export const namedLabels = derived(() =>
  state.names.filter(
    (label) => !state.set?.classes.includes(label) && !(state.unknownNames.has(label) && exampleCounts().has(label)),
  ),
);

/** Without the image and a threshold. Null if there is nothing to look for. */
export const fieldsFor = derived((photo) => {
  const { examples, clicks } = exampleFields(photo);
  const boxesOf = (kind) => marksOf(photo, kind).map((mark) => mark.box);
  const prompt_set = state.set?.name;
  if (state.mode === "interactions") {
    return given({
      queries: state.queries.filter((query) => !query.action),
      actions: state.queries.filter((query) => query.action).map((query) => query.verb),
      person_boxes: boxesOf("person"),
      object_boxes: boxesOf("object"),
      examples,
      prompt_set,
    });
  }
  const classes = namedLabels();
  if (!marksOf(photo, "example").length && !classes.length && !state.set?.labels.length) return null;
  return given({ examples, clicks, classes, prompt_set, region: boxesOf("region")[0] });
});

/** Equal keys get equal replies. */
export const keyFor = derived(
  (photo) => fieldsFor(photo) && JSON.stringify([state.mode, fieldsFor(photo), state.set?.stamp]),
);

const given = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value?.length));
