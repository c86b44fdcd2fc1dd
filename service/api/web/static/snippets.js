// The call behind what is on show, as curl or Python. Neither ever holds the API key.

import { BASE_URL, formText, SAMPLE_PATH, usesKey } from "./api.js";
import { notify } from "./dialogs.js";
import { byId, saveFile, setPressed, setText } from "./dom.js";
import { wantsOutlines } from "./outlines.js";
import { fieldsFor, ROUTES } from "./requests.js";
import { ALL_RESULTS, allLabels, foundIn, thresholdsInUse } from "./results.js";
import { changedThresholds } from "./saving.js";
import { onUpdate, state } from "./state.js";

const RESULTS_WITHIN_DEFAULT_LIMIT = 100; // in either mode
const AREAS = ", [each.area for each in result.detections]";
const languages = byId("languages").children;
let language = "curl";

/** A request has one threshold for all classes, or else those of its set. */
function thresholdFields() {
  const values = thresholdsInUse();
  const fields = { threshold: Math.min(...values) };
  if (values.length === 1) return { fields };
  if (state.set && !changedThresholds(allLabels()).size) return { fields: {} };
  return { fields, note: "A call has one threshold, so this has the lowest. Save to a set to get each class's own." };
}

export const shell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(route, { file, origin }, fields) {
  const isSample = origin === "sample";
  return [
    ...(isSample ? [`curl --silent ${shell(BASE_URL + SAMPLE_PATH)} |`] : []),
    `curl --fail-with-body ${shell(`${BASE_URL}v1/${route}`)}`,
    ...(usesKey() ? ['-H "Authorization: Bearer $LOOKALIKE_API_KEY"'] : []),
    `-F ${shell(isSample ? "image=@-" : `image=@"${file.name.replace(/["\\]/g, "\\$&")}"`)}`,
    // Unlike -F, this never takes a value that starts with @ or < for the name of a file to send.
    ...Object.entries(fields).map(([name, value]) => `--form-string ${shell(`${name}=${formText(value)}`)}`),
  ].join(" \\\n  ");
}

/** JSON's strings and numbers are also Python's. */
function literal(value) {
  if (value === true) return "True";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, each]) => `"${name}": ${literal(each)}`)
    .join(", ")}}`;
}

function python(route, { file, origin }, fields) {
  const isSample = origin === "sample";
  const isLong = (value) => Array.isArray(value) && value.length > 1 && typeof value[0] === "object";
  const spread = (value) =>
    isLong(value) ? `[\n${value.map((each) => `        ${literal(each)},\n`).join("")}    ]` : literal(value);
  return [
    ...(isSample ? ["from urllib.request import urlopen", ""] : []),
    "from lookalike import Client",
    "",
    `client = Client(${literal(BASE_URL.slice(0, -1))})${usesKey() ? "  # reads LOOKALIKE_API_KEY" : ""}`,
    `result = client.${route}(`,
    `    ${isSample ? `urlopen(${literal(BASE_URL + SAMPLE_PATH)}).read()` : literal(file.name)},`,
    ...Object.entries(fields).map(([name, value]) => `    ${name}=${spread(value)},`),
    ")",
    `print(result.${route === "detect" ? "counts" : "interactions"}${fields.masks ? AREAS : ""})`,
  ].join("\n");
}

function show() {
  const { photo, mode } = state;
  const { fields, note = "" } = thresholdFields();
  const limit = foundIn(photo).length > RESULTS_WITHIN_DEFAULT_LIMIT && { max_detections: ALL_RESULTS };
  setPressed(languages, (button) => button.value === language);
  const all = { ...fieldsFor(photo), ...fields, ...limit, ...(wantsOutlines() && { masks: true }) };
  setText(byId("code"), { curl, python }[language](ROUTES[mode], photo, all));
  const key = usesKey() ? ", with LOOKALIKE_API_KEY set" : "";
  const where = { sample: "Run it anywhere", pasted: "Save the pasted photo, and run it in that folder" }[photo.origin];
  setText(byId("code-note"), `${where ?? "Run it in the photo's folder"}${key}. ${note}`);
  byId("save-photo").hidden = photo.origin !== "pasted";
}

export function copyText(element) {
  getSelection().selectAllChildren(element);
  // A page that is served over plain HTTP to another machine has no `navigator.clipboard`.
  if (document.execCommand("copy")) notify("done", "Copied.");
  else notify("warning", "The browser refused to copy. The code is selected: press Ctrl+C.");
}

onUpdate(() => (byId("open-code").disabled = !(state.photo?.levels && fieldsFor(state.photo))));

byId("copy").onclick = () => copyText(byId("code"));
byId("save-photo").onclick = () => saveFile(state.photo.file.name, state.photo.file);
byId("open-code").onclick = () => {
  show();
  byId("code-dialog").showModal();
};
for (const button of languages) {
  button.onclick = () => {
    language = button.value;
    show();
  };
}
