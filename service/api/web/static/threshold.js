// The main threshold, over a histogram of the scores, where a gap shows the place for it.

import { byId, setNote, setText } from "./dom.js";
import { reopen } from "./editing.js";
import { allLabels, floorThreshold, isKept, mainThreshold, ownThreshold, resultOf, thresholdOf } from "./results.js";
import { onUpdate, state, update } from "./state.js";

const BINS = 45;
const slider = byId("threshold");
const bars = Array.from({ length: BINS }, () => byId("histogram").appendChild(document.createElement("div")));

/** For this slider and for those of the classes. */
export function showThreshold(input, output, value) {
  Object.assign(input, { min: Math.ceil(100 * floorThreshold() - 1e-9) / 100, value });
  input.style.setProperty("--share", `${(100 * (value - input.min)) / (1 - input.min)}%`);
  setText(output, value.toFixed(2));
}

function showHistogram() {
  const floor = Number(slider.min);
  const [all, kept] = [new Array(BINS).fill(0), new Array(BINS).fill(0)];
  for (const shape of resultOf(state.photo)?.shapes ?? []) {
    const bin = Math.max(0, Math.min(BINS - 1, Math.floor((BINS * (shape.score - floor)) / (1 - floor))));
    all[bin] += 1;
    kept[bin] += isKept(shape);
  }
  const most = Math.max(1, ...all);
  bars.forEach((bar, bin) => {
    bar.style.height = `${100 * Math.sqrt(all[bin] / most)}%`; // so that a lone score shows beside hundreds
    bar.classList.toggle("kept", kept[bin] > 0);
  });
}

/** Null gives the class back to the main threshold. */
export function setClassThreshold(label, value) {
  update({ classThresholds: new Map(state.classThresholds).set(label, value) });
  reopen(state.photo);
}

/** The slider leaves classes' own thresholds alone. If no class is left for it, it stands for the active one. */
const withOwn = () => (state.mode === "objects" ? allLabels().filter((label) => ownThreshold(label) !== null) : []);
const isForActiveClass = () => withOwn().length === allLabels().length;

onUpdate(() => {
  slider.disabled = !state.defaults;
  if (!state.defaults) return;
  showThreshold(slider, byId("threshold-value"), isForActiveClass() ? thresholdOf(state.label) : mainThreshold());
  const reach = isForActiveClass()
    ? `For “${state.label}”. Each class has its own.`
    : "For the classes without their own.";
  setNote(byId("threshold-reach"), withOwn().length > 0 && allLabels().length > 1 && reach);
  showHistogram();
});

slider.oninput = () => {
  if (isForActiveClass()) return setClassThreshold(state.label, slider.valueAsNumber);
  update({ thresholds: { ...state.thresholds, [state.mode]: slider.valueAsNumber } });
  if (state.mode === "objects") reopen(state.photo);
};
