// The tools of each mode, and what a click does with them.

import { between, distance, least, rounded } from "../lib/geometry.js";
import { addDevice, addPart, edit } from "../model/edits.js";
import { refreshPaths } from "../model/predictions.js";
import { devicesOf, listOf, partOf, showsBefore, state, update, walkerOf } from "../model/state.js";
import { openingsOn } from "./handles.js";
import { partAt, reach, wallAt } from "./snap.js";

export const MODES = {
  building: { title: "Building", tools: ["select", "wall", "door", "window", "obstacle", "region"] },
  devices: { title: "Devices", tools: ["select", "ap", "anchor"] },
  walk: { title: "Walk", tools: ["select", "route"] },
};

const SELECT_HINTS = {
  building: "Click a part to edit it. Drag to pan, and scroll to zoom.",
  devices: "Drag a device, or click a place to see the paths to it.",
  walk: "Drag a stop to move it. Double-click removes it.",
};

function select(place) {
  if (state.mode === "building") return update({ selection: partAt(place) });
  if (state.mode !== "devices" || showsBefore()) return;
  const nearest = least(devicesOf(state.draft), ({ device }) => distance(device.position, place));
  const selection = state.selection ?? (nearest && { kind: nearest.kind, index: nearest.index });
  update({ selection, probe: { place: rounded(place, 0.01) } });
  refreshPaths();
}

/** A click on a point already drawn ends the line. On the first, it closes it too. */
function extend(place, point) {
  const { sketch } = state;
  const near = (other) => other && distance(other, place) <= reach();
  if (near(sketch.at(-1))) return finishSketch();
  const closes = sketch.length > 2 && near(sketch[0]);
  update({ sketch: [...sketch, closes ? sketch[0] : point] });
  if (closes) finishSketch();
}

/** One click puts it in a wall. Two span a gap between walls. */
const opening = (kind, width_m) => (place, point) => {
  const add = (points) => addPart("openings", { points: points.map((each) => rounded(each)), kind, open: true });
  const [first] = state.sketch;
  const on = wallAt(point);
  if (first) {
    update({ sketch: [] });
    return distance(first, point) && add([first, point]);
  }
  if (!on || on.share === 0 || on.share === 1) return update({ sketch: [point] });
  const [a, b] = on.wall.points.slice(on.segment);
  const half = Math.min(width_m / distance(a, b), 1) / 2;
  const middle = Math.min(Math.max(on.share, half), 1 - half);
  add([between(a, b, middle - half), between(a, b, middle + half)]);
};

/** Two points are opposite corners of a rectangle. */
function polygonOf(points) {
  const [a, b] = points;
  if (points.length === 2) return [a, [b[0], a[1]], b, [a[0], b[1]]];
  return points.at(-1) === a ? points.slice(0, -1) : points;
}

function setRoute(points) {
  edit((draft) => {
    Object.assign(walkerOf(draft), { route: points.map((at) => ({ at })), loop: false });
    delete draft.duration_s;
  });
  update({ tool: "select" });
}

const AREA_HINT = "Click each corner, or just two opposite ones. Double-click ends.";
const OPENING_HINT = "Click a wall, or both sides of a gap.";

export const TOOLS = {
  select: { title: "Select", click: select },
  wall: {
    title: "Wall",
    hint: "Click each corner. Double-click ends the wall, and Alt stops snapping.",
    click: extend,
    finish: (points) => addPart("walls", { points, ...state.pen }),
  },
  door: { title: "Door", hint: OPENING_HINT, click: opening("door", 0.9) },
  window: { title: "Window", hint: OPENING_HINT, click: opening("window", 1.5) },
  obstacle: {
    title: "Furniture",
    hint: AREA_HINT,
    click: extend,
    finish: (points) => addPart("obstacles", { polygon: polygonOf(points), material: "wood" }),
  },
  region: {
    title: "Region",
    hint: AREA_HINT,
    click: extend,
    finish: (points) =>
      addPart("regions", { polygon: polygonOf(points), name: `region ${listOf(state.draft, "regions").length + 1}` }),
  },
  ap: { title: "Add AP", hint: "Click where it hangs.", click: (_, point) => addDevice("access_points", point) },
  anchor: { title: "Add anchor", hint: "Click where it hangs.", click: (_, point) => addDevice("anchors", point) },
  route: {
    title: "Draw route",
    hint: "Click each stop, and double-click the last. The walker finds the doors.",
    click: extend,
    finish: setRoute,
  },
};

export const hint = () => TOOLS[state.tool].hint ?? SELECT_HINTS[state.mode];

export function finishSketch() {
  const points = state.sketch;
  if (points.length < 2) return;
  update({ sketch: [] });
  TOOLS[state.tool].finish(points);
}

export function chooseTool(tool) {
  update({ tool, sketch: [], cursor: null });
  if (tool !== "select") update({ selection: null, probe: null, compare: null });
  if (tool === "route" && !state.playback?.live) update({ playback: null });
}

export function chooseMode(mode) {
  chooseTool("select");
  update({ mode, selection: null, probe: null });
}

/** A wall's openings go with it. */
export function deleteSelection() {
  const which = state.selection;
  if (!which) return;
  update({ selection: null, probe: null });
  edit((draft) => {
    const along = which.kind === "walls" ? openingsOn(draft, partOf(draft, which)) : [];
    for (const { index } of along.reverse()) listOf(draft, "openings").splice(index, 1);
    listOf(draft, which.kind).splice(which.index, 1);
  });
}
