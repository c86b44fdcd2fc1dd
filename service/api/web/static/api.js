// Every call of the service, and the API key.

import { fillIn } from "./dialogs.js";
import { byId } from "./dom.js";

/** The page's own folder, so that it also works under a proxy's path. */
export const BASE_URL = new URL(".", location).href;

let key = null; // in memory alone, so that it goes with the tab
let askingForKey = null; // stays settled after a Cancel until the user acts, or each open photo would ask again

for (const type of ["click", "drop", "paste"])
  addEventListener(type, () => byId("key-dialog").open || (askingForKey = null), true);

export const usesKey = () => key !== null;

async function call(method, path, { body, headers, signal } = {}) {
  for (;;) {
    const sentKey = key;
    const authorization = sentKey && { authorization: `Bearer ${sentKey}` };
    const reply = await fetch(BASE_URL + path, {
      method,
      body,
      signal,
      headers: { ...headers, ...authorization },
    }).catch(() => {
      throw new Error("The service cannot be reached, or the file has been moved or changed since it was opened.");
    });
    if (reply.ok) return reply;
    const isProblem = reply.headers.get("content-type") === "application/problem+json";
    const detail = isProblem ? (await reply.json()).detail : `The service answered ${reply.status} ${reply.statusText}`;
    if (reply.status === 401 && sentKey === key) await (askingForKey ??= askForKey());
    if (reply.status !== 401 || sentKey === key) throw Object.assign(new Error(detail), { status: reply.status });
  }
}

async function askForKey() {
  byId("key-text").textContent = key ? "That key was refused." : "It is kept until you close or reload this page.";
  const fields = await fillIn(byId("key-dialog"), {});
  if (fields) [key, askingForKey] = [fields.key.trim(), null];
}

const json = async (...request) => (await call(...request)).json();
const jsonBody = (value, headers) => ({
  body: JSON.stringify(value),
  headers: { "content-type": "application/json", ...headers },
});
const setPath = (name) => `v1/prompt-sets/${encodeURIComponent(name)}`;
const unlessExists = (replace) => (replace ? {} : { "if-none-match": "*" });

/** A field's text in a form, where lists are JSON. */
export const formText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function find(route, file, fields, signal) {
  const body = new FormData();
  body.append("image", file, "image");
  for (const [name, value] of Object.entries(fields)) body.append(name, formText(value));
  return json("POST", `v1/${route}`, { body, signal });
}

async function readPreview(reply) {
  const [width, height] = reply.headers.get("x-image-size").split("x").map(Number);
  return {
    width,
    height,
    sha256: reply.headers.get("x-image-sha256"),
    bitmap: await createImageBitmap(await reply.blob()),
  };
}

export const preview = (file, size, signal) =>
  call("POST", `web/preview/${size}`, { body: file, signal }).then(readPreview);
export const storedPreview = (name, sha256) =>
  call("GET", `web/preview/medium/${encodeURIComponent(name)}/${sha256}`).then(readPreview);

export const getModel = (signal) => json("GET", "v1/model", { signal });
export const listSets = async () => (await json("GET", "v1/prompt-sets")).prompt_sets;
export const getSet = (name, signal) => json("GET", setPath(name), { signal });
export const putSet = (name, images, replace) =>
  json("PUT", setPath(name), jsonBody({ images }, unlessExists(replace)));
export const addExamples = (name, images) => json("POST", `${setPath(name)}/examples`, jsonBody({ images }));
export const deleteExample = (name, id) => json("DELETE", `${setPath(name)}/examples/${id}`);
export const deleteSet = (name) => call("DELETE", setPath(name));
export const putThresholds = (name, thresholds) => json("PUT", `${setPath(name)}/thresholds`, jsonBody({ thresholds }));
export const suggestThresholds = (name) => json("POST", `${setPath(name)}/thresholds/suggest`);
export const exportSet = async (name) => (await call("GET", `${setPath(name)}/export`)).blob();
export const importSet = (name, file, replace) =>
  json("POST", `${setPath(name)}/import`, { body: file, headers: unlessExists(replace) });

/** What `write` gives, or else what `otherwise` does if the set's name is taken. */
export const ifNameTaken = (write, otherwise) =>
  write.catch((error) => (error.status === 412 ? otherwise() : Promise.reject(error)));
