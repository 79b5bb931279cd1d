// Why a range is biased at the place that was clicked.

import { ECHO, INK } from "../lib/colours.js";
import { heading, iconButton, metres, note, section, signed, table } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { state, update } from "../model/state.js";

const PLOT = { left: 44, right: 280, top: 8, bottom: 84 };
const DEPTH_DB = 30;

const decibels = (level_db) => `${Math.round(level_db)} dB`.replace("-", "−");
const described = ({ kind, extra_m, level_db }) => `${kind}: ${signed(extra_m)}, ${decibels(level_db)}`;

/** Each path is a stem: its level against how much longer than the straight line it is. */
function profile(paths, pointed) {
  const span_m = 2 * Math.ceil(Math.max(1, ...paths.map((path) => path.extra_m)) / 2);
  const x = (extra_m) => PLOT.left + 6 + (extra_m / span_m) * (PLOT.right - PLOT.left - 6);
  const y = (level_db) => PLOT.top + Math.min(-level_db / DEPTH_DB, 1) * (PLOT.bottom - PLOT.top);
  const point = (index) => () => update({ probe: state.probe && { ...state.probe, pointed: index } });
  const stem = (path, index) => {
    const [cx, cy] = [x(path.extra_m), y(path.level_db)];
    const line = `M${cx} ${PLOT.bottom}V${cy}`;
    const props = { color: index ? ECHO : INK, class: index === pointed && "pointed", "aria-label": described(path) };
    return h(
      "g.stem",
      { ...props, role: "img", onpointerenter: point(index), onpointerleave: point(undefined) },
      h("path.reach", { d: line }),
      h("path", { d: line }),
      h("circle", { cx, cy, r: 3 }),
    );
  };
  return h(
    "svg.profile",
    { viewBox: "0 0 288 102", role: "group", "aria-label": "Paths" },
    [0, -DEPTH_DB / 2, -DEPTH_DB].map((level_db) => [
      h("path.rule", { d: `M${PLOT.left} ${y(level_db)}H${PLOT.right}` }),
      h("text", { x: PLOT.left - 5, y: y(level_db) + 3, "text-anchor": "end" }, decibels(level_db)),
    ]),
    h("text", { x: x(0), y: 99, "text-anchor": "middle" }, "straight"),
    h("text", { x: PLOT.right, y: 99, "text-anchor": "end" }, `${span_m} m longer`),
    paths.map(stem),
  );
}

const explanation = ({ true_m, bias_m, causes_m, reasons, paths }, pointed) => [
  table("Range", null, [
    ["True range", metres(true_m)],
    [h("b", {}, "Bias"), h("b", {}, bias_m === null ? "not heard" : signed(bias_m))],
    ...Object.entries(causes_m).map(([cause, size_m]) => [h("span.cause", {}, `from ${cause}`), signed(size_m)]),
  ]),
  profile(paths, pointed),
  note(paths[pointed] ? described(paths[pointed]) : "Point at a path to find it on the plan."),
  h(
    "div.reasons",
    {},
    reasons.map((reason) => h("p", {}, reason)),
  ),
];

export const pathsSection = ({ link, problem, pointed }, device) =>
  section(
    "paths",
    heading(
      `Paths from ${device.id}`,
      iconButton("close", "Hide the paths", () => update({ probe: null })),
    ),
    link ? explanation(link, pointed) : note(problem ?? "Tracing…"),
  );
