// The top of the panel: the mode, the count, and whatever the service has to say about it.

import { byId, joined, setPressed, setText, syncList } from "./dom.js";
import { pointOut } from "./editing.js";
import { markAt, plainWarning } from "./requests.js";
import { isAwaited, resultOf, totalOf, whyNoCount } from "./results.js";
import { retry } from "./runner.js";
import { onUpdate, state, update } from "./state.js";

const FIRST_TOOLS = { objects: "example", interactions: "person" };
const modes = byId("modes").children;

onUpdate(() => {
  const { photo, mode } = state;
  setPressed(modes, (button) => button.value === mode);
  for (const element of document.querySelectorAll("[data-mode]")) element.hidden = element.dataset.mode !== mode;
  if (!photo) return;

  const isBusy = !photo.error && (!photo.levels || isAwaited(photo));
  byId("workspace").ariaBusy = String(isBusy);
  const { reply, sent, error, isCancelled } = resultOf(photo) ?? {};
  const unit = () => (whyNoCount(photo) ? "no count" : reply.truncated ? "found; a cap was reached" : "found");
  setText(byId("count"), reply ? totalOf(photo) : "–");
  setText(byId("count-unit"), reply ? unit() : isBusy ? "looking…" : "");
  setText(byId("facts"), joined(photo.file.name, photo.width && `${photo.width} × ${photo.height}`));

  const failure = photo.error ?? (isBusy ? null : error);
  byId("failure").hidden = !failure;
  byId("failure").classList.toggle("error", !isCancelled);
  setText(byId("failure").firstElementChild, failure ?? "");
  syncList(byId("warnings"), "warning-row", reply?.warnings ?? [], (row, warning) => {
    const mark = markAt(warning, sent);
    setText(row.firstElementChild, plainWarning(warning));
    Object.assign(row.lastElementChild, { hidden: !photo.marks.includes(mark), onclick: () => pointOut(mark) });
  });
});

for (const button of modes)
  button.onclick = () => update({ mode: button.value, tool: FIRST_TOOLS[button.value], selected: null });
byId("retry").onclick = retry;
