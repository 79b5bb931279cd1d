// The predicted figures, and how the last change moved them.

import { heading, metres, note, percent, section, signed } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { scene, shownMap, showsBefore, state } from "../model/state.js";

function figure(title, name) {
  const value = shownMap()?.[name];
  const before = state.compare?.map ?? state.baseline;
  const change = showsBefore() || !before?.critical ? 0 : value - before[name];
  return h(
    "div.figure",
    {},
    h("span", {}, title),
    h("output", { "aria-label": title, "aria-live": "off" }, metres(value)),
    h("small", { class: change < 0 ? "better" : "worse" }, Math.abs(change) >= 0.005 && signed(change)),
  );
}

export function accuracy() {
  const map = shownMap();
  const problem = map?.problem ?? (!scene().devices.length && "Add a few devices, or have Optimise place them.");
  if (problem) return section("accuracy", heading("Predicted error"), note(problem));
  return section(
    "accuracy",
    heading("Predicted error"),
    h("div.figures", {}, figure("P50", "p50_m"), figure("P90", "p90_m")),
    map?.critical &&
      note(
        `A fix is available ${percent(map.availability)} of the time. `,
        `Without ${map.critical}, P90 would be ${metres(map.p90_without_m[map.critical])}.`,
      ),
  );
}
