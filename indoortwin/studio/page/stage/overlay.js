// What floats over the stage: tools, legend, timeline, progress and messages.

import { HEAT } from "../lib/colours.js";
import { button, iconButton, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { cancelJob } from "../model/jobs.js";
import { setPlayback, speeds, togglePlaying } from "../model/player.js";
import { LAYERS, rescale, valueAt } from "../model/scale.js";
import { played, shownMap, state, update } from "../model/state.js";
import { showsHeat } from "./draw.js";
import { valueUnder } from "./heat.js";
import { MODES, TOOLS, chooseTool, hint } from "./tools.js";
import { fit, roundLength, view, zoom } from "./view.js";

const JOBS = { optimise: "Optimising", simulate: "Simulating", play: "Locating", report: "Writing the report" };

const toolbar = () =>
  h(
    "div.card.tools",
    { role: "toolbar", "aria-label": "Tools" },
    MODES[state.mode].tools.map((name) =>
      button([icon(name), TOOLS[name].title], () => chooseTool(name), {
        class: "quiet",
        "aria-pressed": state.tool === name,
      }),
    ),
  );

function legend() {
  const choose = (layer) => {
    update({ layer });
    rescale(true);
  };
  const titles = Object.entries(LAYERS).map(([name, { title }]) => [name, title]);
  const colours = HEAT.map((rgb) => `rgb(${rgb})`);
  return h(
    "div.card.legend",
    { key: "legend" },
    select("Map layer", state.layer, titles, choose),
    h("div.ramp", { style: { background: `linear-gradient(to right, ${colours})` } }),
    h(
      "div.ends",
      {},
      [0, 0.5, 1].map((share) => h("span", {}, LAYERS[state.layer].format(valueAt(share)))),
    ),
  );
}

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function timeline({ live, status, playing, time, start, end, speed }) {
  if (live) {
    return h(
      "div.card.timeline",
      { key: "live" },
      h("span.live", {}, "Live"),
      h("span.clock", {}, clock(end - start)),
      h("span.grow", {}, status === "ok" ? "" : status),
      button(state.job?.kind === "record" ? "Stop recording" : "Stop watching", cancelJob, {
        disabled: state.job?.stopping,
      }),
    );
  }
  const seek = (event) => setPlayback({ time: start + +event.target.value, playing: false });
  return h(
    "div.card.timeline",
    { key: "timeline" },
    iconButton(playing ? "pause" : "play", playing ? "Pause" : "Play", togglePlaying, { class: "primary square" }),
    h("input.grow", {
      type: "range",
      "aria-label": "Time",
      max: end - start,
      step: "any",
      value: time - start,
      oninput: seek,
    }),
    h("span.clock", {}, `${clock(time - start)} / ${clock(end - start)}`),
    select("Speed", speed, speeds, (each) => setPlayback({ speed: +each })),
  );
}

function readout() {
  const value = state.cursor && showsHeat() ? valueUnder(shownMap(), state.cursor) : NaN;
  const length_m = roundLength(50);
  return h(
    "div.readout",
    { key: "readout" },
    !Number.isNaN(value) && h("b", {}, LAYERS[state.layer].format(value)),
    state.cursor && h("span", {}, `x ${state.cursor[0].toFixed(1)}, y ${state.cursor[1].toFixed(1)}`),
    h("span.ruler", { style: { width: `${length_m * view.pxPerM}px` } }, `${length_m} m`),
  );
}

const zoomButtons = () =>
  h(
    "div.card.zoom",
    { key: "zoom" },
    iconButton("minus", "Zoom out", () => zoom(1 / 1.4)),
    iconButton("plus", "Zoom in", () => zoom(1.4)),
    iconButton("fit", "Fit the floor", fit),
  );

const progress = ({ kind, stage, done, total, stopping }) =>
  h(
    "div.card.progress",
    { key: "progress" },
    h("span", {}, h("b", {}, JOBS[kind]), stopping ? " · Stopping" : stage && ` · ${stage}`),
    h(
      "div.bar",
      { role: "progressbar", class: !total && "endless" },
      h("i", { style: { width: `${total ? (100 * done) / total : 30}%` } }),
    ),
    button("Cancel", cancelJob, { disabled: stopping }),
  );

const message = ({ lines, problem }) =>
  h(
    "div.card.message",
    { key: "message", class: problem && "problem", role: problem ? "alert" : "status" },
    h(
      "div",
      {},
      lines.map((line) => h("p", {}, line)),
    ),
    iconButton("close", "Dismiss", () => update({ message: null })),
  );

export function overlay() {
  const { job, tracing } = state;
  const working = job && !job.live;
  return [
    h(
      "div.top",
      {},
      toolbar(),
      working ? progress(job) : !played() && h("span.hint", {}, hint()),
      tracing && !state.preview && !working && h("div.card.tracing", { key: "tracing" }, "Tracing…"),
    ),
    h("div.notices", {}, state.message && message(state.message)),
    h("div.bottom", {}, played() ? timeline(played()) : showsHeat() ? legend() : h("span"), readout(), zoomButtons()),
  ];
}
