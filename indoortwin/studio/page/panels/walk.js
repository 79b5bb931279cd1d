// The panel of the Walk mode.

import { INK, trackColour } from "../lib/colours.js";
import {
  button,
  choice,
  heading,
  iconButton,
  metres,
  note,
  number,
  row,
  section,
  select,
  swatch,
  table,
  tick,
} from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { edit } from "../model/edits.js";
import { startJob } from "../model/jobs.js";
import { setPlayback } from "../model/player.js";
import { state, update, walkerOf } from "../model/state.js";
import { fit } from "../stage/view.js";
import { showCaptures, showRecord } from "./captures.js";

const toggled = (names, name) => names.symmetricDifference(new Set([name]));

function clearRoute(draft) {
  Object.assign(walkerOf(draft), { route: [], loop: false });
  draft.duration_s ??= state.choices.roaming_s;
}

function walker() {
  const { draft, choices } = state;
  const walk = walkerOf(draft);
  const set = (name) => (value) => edit((copy) => (walkerOf(copy)[name] = value ?? undefined));
  const setScenario = (name) => (value) => edit((copy) => (copy[name] = value));
  const terminal = typeof walk.device === "string" ? walk.device : "";
  const terminals = [...(terminal ? [] : [["", walk.device ? "its own" : "default"]]), ...choices.terminals];
  const stops = walk.route?.length;
  return section(
    "walker",
    heading("Walker", stops > 0 && iconButton("trash", "Clear the route", () => edit(clearRoute))),
    note(stops ? `Follows a route of ${stops} stops.` : "Roams at random until you draw a route."),
    row(
      choice("Terminal", terminal, terminals, set("device")),
      number("Speed, m/s", walk.speed_m_s, set("speed_m_s"), { placeholder: "1" }),
    ),
    row(
      number("Duration, s", draft.duration_s, setScenario("duration_s"), { placeholder: "to the route's end" }),
      number("Seed", draft.seed, setScenario("seed"), { placeholder: "0" }),
    ),
  );
}

function estimators() {
  const { entrants } = state.document;
  const chosen = entrants
    .filter(({ title, allowed }) => allowed && !state.skipped.has(title))
    .map((each) => each.title);
  const others = state.choices.estimators.filter((name) => !entrants.some((each) => each.title === name));
  const add = (name) => name && edit((draft) => draft.estimators.push({ name }));
  const box = ({ title, allowed }) =>
    tick(title, chosen.includes(title), () => update({ skipped: toggled(state.skipped, title) }), {
      disabled: !allowed,
    });
  return section(
    "estimators",
    heading("Estimators", select("Add an estimator", "", [["", "Add…"], ...others], add)),
    h("div.ticks", {}, entrants.map(box)),
    entrants.some((each) => !each.allowed) && note("Those that name code or files run only from the command line."),
    button("Simulate", () => startJob("simulate", { estimators: chosen }), {
      class: "primary",
      disabled: Boolean(state.job) || !chosen.length,
    }),
  );
}

function results({ title, simulated, live, truth, tracks, metrics, hidden }) {
  const close = () => {
    update({ playback: null });
    fit();
  };
  const trackRow = ({ name }, index) => [
    tick([swatch(trackColour(index)), name], !hidden.has(name), () => setPlayback({ hidden: toggled(hidden, name) })),
    ...(metrics.length ? ["p50_m", "p90_m"].map((figure) => metres(metrics[index][figure])) : []),
  ];
  const truthRow = [h("span.truth", {}, swatch(INK), "truth"), "", ""];
  return section(
    "results",
    heading(
      `${live ? "Live" : simulated ? "Simulated" : "Recorded"}: ${title}`,
      !live && iconButton("close", "Close the playback", close),
    ),
    table("Tracks", metrics.length > 0 && ["Track", "P50", "P90"], [
      ...tracks.map(trackRow),
      ...(truth ? [truthRow] : []),
    ]),
    note("Each ellipse should hold the true position 95% of the time."),
  );
}

const real = () =>
  section(
    "real",
    heading("Real walks"),
    row(
      button("Play a capture", showCaptures, { disabled: Boolean(state.job) }),
      button("Record", showRecord, { disabled: Boolean(state.job) }),
    ),
  );

export const walkPanel = () => [state.playback ? results(state.playback) : walker(), estimators(), real()];
