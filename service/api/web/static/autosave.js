// Keeps unsaved work in the browser's database, until it is saved or discarded.
//
// Each load of the page has a draft of its own, so tabs never write over each other. A reload takes over the tab's last
// one, and the first screen offers any other. A photo is kept only while something unsaved is drawn on it.

import { ask, notify, reporting } from "./dialogs.js";
import { byId, plural, setText, syncList } from "./dom.js";
import { openPhotos } from "./photos.js";
import { resumeSet } from "./set-in-use.js";
import { onUpdate, state, update } from "./state.js";

const [DATABASE, FORMAT_VERSION] = [`lookalike ${new URL(".", location).pathname}`, 1];
const LAST_DRAFT = `${DATABASE} draft`;
const VALUES = [
  "mode",
  "tool",
  "labels",
  "label",
  "names",
  "unknownNames",
  "queries",
  "thresholds",
  "classThresholds",
];

const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
let database = null;
let written = null; // as text, what the database has
let isWriting = false;
let hasFailed = false;

const outcome = (request) =>
  new Promise((resolve, reject) =>
    Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }),
  );
const read = (store, method, ...key) =>
  outcome(
    database
      .transaction(store)
      .objectStore(store)
      [method](...key),
  );

const worked = () => state.photos.filter((photo) => photo.marks.length);

const currentDraft = () => ({
  values: Object.fromEntries(VALUES.map((name) => [name, state[name]])),
  setName: state.set?.name,
  shown: worked().indexOf(state.photo),
  photos: worked().map(({ file, sha256, origin, marks }) => ({ name: file.name, sha256, origin, marks })),
});
const textOf = (draft) =>
  JSON.stringify(draft, (_, value) => (value instanceof Map || value instanceof Set ? [...value] : value));

/** In one transaction. Files are stored by their content, once, and go with the last draft that has them. */
async function change(edit, files = []) {
  const transaction = database.transaction(["drafts", "files"], "readwrite");
  const [drafts, stored] = ["drafts", "files"].map((name) => transaction.objectStore(name));
  const done = new Promise((resolve, reject) =>
    Object.assign(transaction, { oncomplete: resolve, onabort: () => reject(transaction.error) }),
  );
  async function work() {
    edit(drafts);
    const wanted = new Set((await outcome(drafts.getAll())).flatMap(({ photos }) => photos.map((each) => each.sha256)));
    const held = new Set(await outcome(stored.getAllKeys()));
    for (const sha256 of held.difference(wanted)) stored.delete(sha256);
    for (const [sha256, file] of files) if (!held.has(sha256)) stored.put(file, sha256);
  }
  await Promise.all([done, work()]);
}

/** `formerId` is of a draft that this one takes the place of. */
async function keep(formerId) {
  const draft = currentDraft();
  const text = textOf(draft);
  if (!database || isWriting || text === written || worked().some((photo) => !photo.sha256)) return;
  const files = worked().map((photo) => [photo.sha256, photo.file]);
  isWriting = true;
  try {
    await change((drafts) => {
      if (formerId) drafts.delete(formerId);
      if (draft.photos.length) drafts.put({ ...draft, id, time: Date.now() });
      else drafts.delete(id);
    }, files);
    hasFailed = false;
  } catch {
    fail();
  }
  [written, isWriting] = [text, false];
  await keep();
}

function fail() {
  if (!hasFailed)
    notify("warning", "This browser cannot keep your unsaved boxes. Save them before you leave the page.");
  hasFailed = true;
}

/** What is not drawn on a photo is small, and stays with the tab. */
function keepSettings() {
  const { values, setName } = currentDraft();
  sessionStorage.setItem(LAST_DRAFT, textOf({ id, values, setName }));
}

async function restore({ id: formerId, values, setName, shown, photos = [] }) {
  // A copy, since the stored file goes when the photo has no marks left.
  const reopened = async ({ name, ...photo }) => ({
    ...photo,
    file: new File([await (await read("files", "get", photo.sha256)).arrayBuffer()], name),
    isCopied: true,
  });
  const opened = await Promise.all(photos.map(reopened));
  if (setName) await resumeSet(setName);
  update({ ...values, classThresholds: new Map(values.classThresholds), unknownNames: new Set(values.unknownNames) });
  if (opened.length) openPhotos(opened, Math.max(0, shown));
  await keep(formerId);
}

async function offerOthers() {
  const drafts = (await read("drafts", "getAll")).filter((draft) => draft.id !== id).sort((a, b) => b.time - a.time);
  syncList(byId("drafts"), "draft-row", drafts, (row, draft) => {
    const [text, restorer, discarder] = row.children;
    const boxes = plural(draft.photos.flatMap((photo) => photo.marks).length, "box", "boxes");
    const where = draft.photos.length > 1 ? plural(draft.photos.length, "photo") : draft.photos[0].name;
    const when = new Date(draft.time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
    setText(text, `Not saved: ${boxes} on ${where}, ${when}`);
    restorer.onclick = reporting(async () => {
      row.remove();
      const latest = await read("drafts", "get", draft.id); // its tab may still be open
      if (latest) await restore(latest);
      await offerOthers();
    });
    discarder.onclick = reporting(async () => {
      if (await ask(`Discard ${boxes}?`, `They are on ${where}, and in no prompt set.`, { Discard: "danger" }))
        await change((store) => store.delete(draft.id)).then(offerOthers);
    });
  });
}

async function start() {
  const last = JSON.parse(sessionStorage.getItem(LAST_DRAFT));
  const opening = indexedDB.open(DATABASE, FORMAT_VERSION);
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("drafts", { keyPath: "id" });
    opening.result.createObjectStore("files");
  };
  database = await outcome(opening);
  if (last) await restore({ ...(await read("drafts", "get", last.id)), ...last });
  keepSettings();
  onUpdate(() => {
    keepSettings();
    keep();
  });
  await Promise.all([keep(), offerOthers()]);
}

start()
  .catch(fail)
  .finally(() => byId("welcome").removeAttribute("aria-busy"));
addEventListener("beforeunload", (event) => worked().length && (isWriting || hasFailed) && event.preventDefault());
