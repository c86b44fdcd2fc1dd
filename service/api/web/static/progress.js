// A call that may take long: its bar, and the wait while the service fetches a model. The runner makes one at a time.

import * as api from "./api.js";
import { byId, plural, setText } from "./dom.js";

const QUIET_MS = 2000;
const POLL_MS = 500;
const FETCHING = {
  words: "Fetching the model that reads new words, which happens once…",
  outlines: "Fetching the model for outlines, which happens once…",
};
const panel = byId("progress");
const bar = panel.querySelector("progress");

/** Whether the time passed without an abort. */
const pause = (ms, signal) =>
  new Promise((resolve) => {
    const over = AbortSignal.any([signal, AbortSignal.timeout(ms)]);
    if (over.aborted) resolve(false);
    over.addEventListener("abort", () => resolve(!signal.aborted));
  });

function show(text, share) {
  panel.hidden = false;
  setText(byId("progress-text"), text);
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

async function follow(token, name, signal) {
  for (let ms = QUIET_MS; await pause(ms, signal); ms = POLL_MS) {
    if (panel.hidden) show(`Working on ${name}…`);
    // If the service is in trouble, the call itself says so.
    const { done, planned } = await api.getProgress(token, signal).catch(() => ({}));
    if (signal.aborted) return;
    if (done < planned) show(`Searched ${done} of ${plural(planned, "tile")} of ${name}`, done / planned);
    else show(`Working on ${name}…`);
  }
}

async function attempt(route, file, fields, signal) {
  const token = [...crypto.getRandomValues(new Uint32Array(4))].map((part) => `${part}`.padStart(10, "0")).join("");
  const answered = new AbortController();
  follow(token, file.name, AbortSignal.any([signal, answered.signal]));
  return api.find(route, file, fields, token, signal).finally(() => answered.abort());
}

export async function findPatiently(route, file, fields, signal) {
  try {
    for (;;) {
      try {
        return await attempt(route, file, fields, signal);
      } catch (error) {
        if (error.kind !== "ModelLoading") throw error;
        const [amount, done, size] = error.detail.match(/(\d+) of (\d+) MB/) ?? [];
        const text = route === "segment" ? FETCHING.outlines : FETCHING.words;
        show(amount ? `${text} ${amount}` : text, amount && done / Math.max(size, 1));
        if (!(await pause(1000 * Math.max(1, error.retryAfterS), signal))) throw error;
      }
    }
  } finally {
    panel.hidden = true;
  }
}
