// Questions for the user, and passing messages.

import { byId, fromTemplate } from "./dom.js";
import { wordsFor } from "./errors.js";

const DONE_SHOWN_MS = 4000;
const MAX_TOASTS = 4;
const toasts = byId("toasts");

/** The value of the button that closed the dialog, or "" if it was cancelled. */
export function show(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** The form's fields, or null if it was cancelled. */
export async function fillIn(dialog, values) {
  const form = dialog.querySelector("form");
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  const closed = show(dialog);
  form.querySelector("input").select();
  const fields = (await closed) ? Object.fromEntries(new FormData(form)) : null;
  form.reset();
  return fields;
}

/** Undefined if it was cancelled. */
export async function askForSetName(title, proposed) {
  byId("save-title").textContent = title;
  return (await fillIn(byId("save-dialog"), { name: proposed.replaceAll("/", "-").slice(0, 200) }))?.name.trim();
}

/** `answers` maps each button's text to its style. Cancel has the focus, so a stray Enter destroys nothing. */
export function ask(title, text, answers) {
  byId("question-title").textContent = title;
  byId("question-text").textContent = text;
  const buttons = Object.entries(answers).map(([value, className]) =>
    Object.assign(document.createElement("button"), { value, className, textContent: value }),
  );
  byId("answers").replaceChildren(...buttons);
  return show(byId("question-dialog"));
}

/** A "done" goes by itself. A "warning" or an "error" stays until it is dismissed. */
export function notify(kind, text) {
  const toast = fromTemplate("toast-row");
  toast.classList.add(kind);
  toast.firstElementChild.textContent = text;
  toast.lastElementChild.onclick = () => toast.remove();
  if (kind === "done") setTimeout(() => toast.remove(), DONE_SHOWN_MS);
  if (toasts.children.length >= MAX_TOASTS) toasts.firstElementChild.remove();
  keepToastsOnTop();
  toasts.append(toast);
}

export const warn = (warnings) => warnings.length && notify("warning", warnings.join("\n"));

/** Wraps a user's action, so that its failure is shown. */
export const reporting =
  (action) =>
  async (...values) => {
    try {
      await action(...values);
    } catch (error) {
      notify("error", wordsFor(error));
    }
  };

/** Whatever is outside an open dialog can be neither clicked nor heard. */
function keepToastsOnTop() {
  const host = document.querySelector("dialog[open]") ?? document.body;
  if (toasts.parentElement !== host) host.append(toasts);
}

document.addEventListener("close", keepToastsOnTop, true);
for (const button of document.querySelectorAll("[data-closes]"))
  button.onclick = () => button.closest("dialog").close();
