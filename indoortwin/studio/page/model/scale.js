// The map's layers, and the values at the ends of its colours.

import { percent } from "../lib/controls.js";
import { state, update } from "./state.js";

const inMetres = (value) => `${+value.toPrecision(2)} m`;

export const LAYERS = {
  p90_m: { title: "Predicted error, P90", format: inMetres },
  p90_one_lost_m: { title: "P90 if a device fails", format: inMetres },
  availability: { title: "Availability", format: percent, fixed: [1, 0.5] },
  gdop: { title: "Dilution of precision", format: (value) => (value > 99 ? "none" : `${+value.toPrecision(2)}`) },
};

const ROUND = [0.01, 0.1, 1, 10].flatMap((decade) => [1, 1.5, 2, 3, 4, 5, 6, 8].map((each) => each * decade));

/** 0 at the good end and 1 at the bad. */
export function shareOf(value) {
  const [good, bad] = state.scale;
  return LAYERS[state.layer].fixed ? (value - good) / (bad - good) : Math.log(value / good) / Math.log(bad / good);
}

export function valueAt(share) {
  const [good, bad] = state.scale;
  return LAYERS[state.layer].fixed ? good + share * (bad - good) : good * (bad / good) ** share;
}

/** Colours keep their meaning from one edit to the next, until they no longer tell places apart. */
export function rescale(afresh = false) {
  const maps = [state.map, state.compare?.map].filter((map) => map?.critical); // those with devices
  if (LAYERS[state.layer].fixed || !maps.length) return update({ scale: LAYERS[state.layer].fixed });
  const values = Float32Array.from(maps.flatMap((map) => [...map.layers[state.layer]]).filter(Number.isFinite)).sort();
  const at = (share) => values[Math.floor(share * (values.length - 1))];
  if (state.scale && !afresh) {
    const [low, middle, high] = [0.02, 0.5, 0.98].map((share) => shareOf(at(share)));
    if (middle > 0.05 && middle < 0.9 && high - low > 0.25) return;
  }
  const good = ROUND.findLast((each) => each <= Math.min(at(0.03), 20)) ?? ROUND[0];
  update({ scale: [good, ROUND.find((each) => each >= Math.max(at(0.99), 1.8 * at(0.6), 2 * good)) ?? ROUND.at(-1)] });
}
