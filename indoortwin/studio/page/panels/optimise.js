// Asking for a better layout, and comparing it with the one before.

import {
  button,
  choice,
  heading,
  metres,
  note,
  number,
  percent,
  row,
  section,
  segmented,
  table,
  tick,
} from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { undo } from "../model/edits.js";
import { startJob } from "../model/jobs.js";
import { rescale } from "../model/scale.js";
import { devicesOf, state, update } from "../model/state.js";

const CHECKING_WALKS = 3;
const APS_AT_FIRST = 6;
const MOUNTS = [
  ["any", "Anywhere"],
  ["ceiling", "Ceiling"],
  ["wall", "Walls"],
];
const KINDS = [
  ["aps", "APs"],
  ["anchors", "Anchors"],
  ["both", "Both"],
];

const count = (draft, kind) => devicesOf(draft).filter((each) => each.kind === kind).length;

/** What the user has not set follows the layout. */
function currentGoal() {
  const [aps, anchors] = [count(state.draft, "access_points"), count(state.draft, "anchors")];
  const counts = { aps: aps || (anchors ? null : APS_AT_FIRST), anchors: anchors || null };
  return {
    by: "count",
    ...counts,
    kind: anchors && !aps ? "anchors" : "aps",
    mounts: "any",
    replace: true,
    ...state.goal,
  };
}

function optimise(event) {
  event.preventDefault();
  const { by, aps, anchors, target_p90_m, kind, ...rest } = currentGoal();
  const asked = by === "count" ? { aps, anchors } : { target_p90_m, kind };
  const blank = by === "count" ? aps === null && anchors === null : target_p90_m == null;
  if (blank) return event.target.querySelector("input").focus();
  startJob("optimise", { goal: { ...asked, ...rest } });
}

export function optimiser() {
  const goal = currentGoal();
  const set = (name) => (value) => update({ goal: { ...state.goal, [name]: value } });
  const fields =
    goal.by === "count"
      ? [
          number("APs", goal.aps, set("aps"), { placeholder: "none" }),
          number("Anchors", goal.anchors, set("anchors"), { placeholder: "none" }),
        ]
      : [number("P90, m", goal.target_p90_m, set("target_p90_m")), choice("With", goal.kind, KINDS, set("kind"))];
  return section(
    "optimise",
    heading("Optimise the layout"),
    h(
      "form",
      { onsubmit: optimise },
      segmented(
        goal.by,
        [
          ["count", "By number"],
          ["target", "By target"],
        ],
        set("by"),
      ),
      row(fields, choice("Mounts", goal.mounts, MOUNTS, set("mounts"))),
      h(
        "div",
        {},
        tick("Keep the present devices", !goal.replace, (keep) => set("replace")(!keep)),
        tick("Survive the loss of any one", goal.redundant, set("redundant")),
        tick("Check by simulated walks", goal.walks > 0, (check) => set("walks")(check ? CHECKING_WALKS : 0)),
      ),
      h("button.primary", { type: "submit", disabled: Boolean(state.job) }, "Optimise"),
    ),
  );
}

const FIGURES = {
  P50: (map) => metres(map.p50_m),
  P90: (map) => metres(map.p90_m),
  "P90 if a device fails": (map) => metres(map.p90_without_m[map.critical]),
  Availability: (map) => percent(map.availability),
};

function keep() {
  update({ compare: null });
  rescale();
}

export function comparison(compare) {
  const both = [compare, state];
  const show = (showing) => update({ compare: { ...compare, showing }, selection: null, probe: null });
  const figures = Object.entries(FIGURES).map(([name, of]) => [
    name,
    ...both.map(({ map }) => (map?.critical ? of(map) : "–")),
  ]);
  const counts = [
    ["APs", "access_points"],
    ["Anchors", "anchors"],
  ]
    .map(([name, kind]) => [name, ...both.map(({ draft }) => count(draft, kind))])
    .filter(([, before, after]) => before || after);
  return section(
    "compare",
    heading("Before and after"),
    segmented(
      compare.showing,
      [
        ["before", "Before"],
        ["after", "After"],
      ],
      show,
    ),
    table("Before and after", ["Predicted", "Before", "After"], [...figures, ...counts]),
    note(
      compare.simulated_p90_m && `Simulated walks give the new layout a P90 of ${metres(compare.simulated_p90_m)}. `,
      "Dotted rings mark the other layout.",
    ),
    row(button("Go back", undo), button("Keep it", keep, { class: "primary" })),
  );
}
