// Each part wires itself to the page and to the state when it is imported.

import "./photos.js";
import "./runner.js";
import "./summary.js";
import "./stage.js";
import "./selection.js";
import "./pointer.js";
import "./keyboard.js";
import "./threshold.js";
import "./outlines.js";
import "./classes.js";
import "./interactions.js";
import "./complete.js";
import "./saving.js";
import "./sets.js";
import "./downloads.js";
import "./snippets.js";
import "./places.js";
import "./autosave.js";

import { byId } from "./dom.js";
import { update } from "./state.js";

byId("open-help").onclick = () => byId("help-dialog").showModal();
update();
