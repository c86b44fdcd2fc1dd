// Every call of the service, and the API key.

import { fillIn } from "./dialogs.js";
import { byId } from "./dom.js";
import { bytesOf, errorOfReply, oddReply, PlainError } from "./errors.js";

/** The page's own folder, so that it also works under a proxy's path. */
export const BASE_URL = new URL(".", location).href;

let key = null; // in memory alone, so that it goes with the tab
let askingForKey = null; // stays settled after a Cancel until the user acts, or each open photo would ask again

for (const type of ["click", "drop", "paste"])
  addEventListener(type, () => byId("key-dialog").open || (askingForKey = null), true);

export const usesKey = () => key !== null;

async function call(method, path, { body, headers, signal, file } = {}) {
  for (;;) {
    const sentKey = key;
    const authorization = sentKey && { authorization: `Bearer ${sentKey}` };
    const reply = await fetch(BASE_URL + path, {
      method,
      body,
      signal,
      headers: { ...headers, ...authorization },
    }).catch(async () => {
      if (file && !signal?.aborted) await bytesOf(file.slice(0, 1)); // a browser reports either failure in the same way
      throw new PlainError("The service cannot be reached. Check that it is running, and try again.");
    });
    if (reply.ok) return reply;
    if (reply.status === 401 && sentKey === key) await (askingForKey ??= askForKey());
    if (reply.status !== 401 || sentKey === key) throw await errorOfReply(reply);
  }
}

async function askForKey() {
  byId("key-text").textContent = key ? "That key was refused." : "It is kept until you close or reload this page.";
  const fields = await fillIn(byId("key-dialog"), {});
  if (fields) [key, askingForKey] = [fields.key.trim(), null];
}

async function json(...request) {
  const reply = await call(...request);
  return reply.json().catch(() => Promise.reject(oddReply(reply)));
}

const jsonBody = (value, headers) => ({
  body: JSON.stringify(value),
  headers: { "content-type": "application/json", ...headers },
});
const setPath = (name) => `v1/prompt-sets/${encodeURIComponent(name)}`;
const unlessExists = (replace) => (replace ? {} : { "if-none-match": "*" });

/** A field's text in a form, where lists are JSON. */
export const formText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function find(route, file, fields, token, signal) {
  const body = new FormData();
  body.append("image", file, "image");
  for (const [name, value] of Object.entries(fields)) body.append(name, formText(value));
  return json("POST", `v1/${route}`, { body, signal, file, headers: { "x-progress-token": token } });
}

export const getProgress = (token, signal) => json("GET", `v1/progress/${token}`, { signal });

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
  call("POST", `web/preview/${size}`, { body: file, signal, file }).then(readPreview);
export const storedPreview = (name, sha256) =>
  call("GET", `web/preview/medium/${encodeURIComponent(name)}/${sha256}`).then(readPreview);

export const SAMPLE_PATH = "web/sample.jpg";
export const getSample = async () => (await call("GET", SAMPLE_PATH)).blob();
export const getModel = (signal) => json("GET", "v1/model", { signal });
export const getClassNames = (signal) => json("GET", "web/class-names", { signal });
export const listSets = async () => (await json("GET", "v1/prompt-sets")).prompt_sets;
export const getSet = (name, signal) => json("GET", setPath(name), { signal });
export const addExamples = (name, body) => json("POST", `${setPath(name)}/examples`, jsonBody(body));
export const deleteExample = (name, id) => json("DELETE", `${setPath(name)}/examples/${id}`);
export const deleteSet = (name) => call("DELETE", setPath(name));
export const getLearntThresholds = (name, signal) =>
  json("GET", `web/learnt-thresholds/${encodeURIComponent(name)}`, { signal });
export const updateSet = (name, changes) => json("PATCH", setPath(name), jsonBody(changes));
export const suggestThresholds = (name) => json("POST", `${setPath(name)}/thresholds/suggest`);
export const exportSet = async (name) => (await call("GET", `${setPath(name)}/export`)).blob();
export const importSet = (name, file, replace) =>
  json("POST", `${setPath(name)}/import`, { body: file, file, headers: unlessExists(replace) });

/** `fill` gets a function that adds to a draft. The draft then becomes the set in one step, or else is thrown away. */
export async function putSet(name, replace, fill) {
  const headers = unlessExists(replace);
  const path = `${setPath(name)}/drafts/${(await json("POST", `${setPath(name)}/drafts`, { headers })).id}`;
  try {
    const { warnings } = await fill((body) => json("POST", `${path}/examples`, jsonBody(body)));
    return { ...(await json("POST", `${path}/commit`, { headers })), warnings };
  } catch (error) {
    await Promise.allSettled([call("DELETE", path)]); // one that cannot be deleted expires
    throw error;
  }
}
