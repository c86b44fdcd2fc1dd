// The main threshold, over a histogram of the scores, where a gap shows the place for it.

import { byId, setText } from "./dom.js";
import { floorThreshold, isKept, mainThreshold, resultOf, thresholdsInUse } from "./results.js";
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

onUpdate(() => {
  slider.disabled = !state.defaults;
  if (!state.defaults) return;
  const values = thresholdsInUse();
  showThreshold(slider, byId("threshold-value"), values.length === 1 ? values[0] : mainThreshold());
  if (values.length > 1) setText(byId("threshold-value"), "by class");
  showHistogram();
});

// As in the API, one threshold stands for every class.
slider.oninput = () => {
  update({ thresholds: { ...state.thresholds, [state.mode]: slider.valueAsNumber } });
  if (state.mode === "objects") update({ classThresholds: new Map() });
};
