// Draws the whole stage, from the bottom up.

import { ACCENT, ECHO, INK, SOUND } from "../lib/colours.js";
import { metres } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { distance } from "../lib/geometry.js";
import {
  cornersOf,
  devicesOf,
  partOf,
  played,
  scene,
  shownDraft,
  shownMap,
  showsBefore,
  state,
  walkerOf,
} from "../model/state.js";
import { drawFloor, drawGrid, drawPicture } from "./building.js";
import { handles, stopPlace } from "./handles.js";
import { drawHeat } from "./heat.js";
import { clear, dot, label, line, paint, pathOf, shape } from "./pen.js";
import { drawPlayback } from "./tracks.js";
import { toScreen, view } from "./view.js";

const BEAM_PX = 30;

export const showsHeat = () =>
  Boolean(state.mode === "devices" && shownMap()?.critical && state.scale && scene().devices.length);

function drawBeam({ position, aim, beam_deg }) {
  const [from, to] = [toScreen(position), toScreen(aim)];
  const [angle, half] = [Math.atan2(to[1] - from[1], to[0] - from[0]), (Math.min(beam_deg, 180) * Math.PI) / 360];
  const path = new Path2D();
  path.moveTo(...from);
  path.arc(...from, BEAM_PX, angle - half, angle + half);
  paint(path, { fill: SOUND, alpha: 0.22 });
}

function drawPaths({ place, link, pointed }) {
  const [straight, ...echoes] = link?.paths ?? [];
  if (link?.paths[pointed]) line(link.paths[pointed].corners_m, { stroke: "#fff", width: 8 });
  for (const { corners_m, level_db } of echoes) {
    line(corners_m, { stroke: ECHO, width: 1.8 + level_db / 30, alpha: 0.85 + level_db / 45 });
  }
  if (straight) line(straight.corners_m, { stroke: INK, width: 2.2, dash: straight.level_db < -6 ? [5, 6] : [] });
  dot(place, 6, { fill: "#fff", stroke: INK, width: 2.5 });
}

function drawRoute(walk) {
  const places = (walk.route ?? []).map(stopPlace).filter(Boolean);
  (walk.loop ? shape : line)(places, { stroke: ACCENT, width: 1.8, dash: [6, 6], alpha: 0.8 });
  places.forEach((place, index) => label(index + 1, place, ACCENT, { shift: [0, -14] }));
}

function drawSelection() {
  const part = partOf(shownDraft(), state.selection);
  if (part?.aim) line([part.position, part.aim], { stroke: SOUND, width: 1.5, dash: [3, 4] });
  if (part && !part.position)
    (part.polygon ? shape : line)(cornersOf(part), {
      stroke: ACCENT,
      width: 8 + (part.thickness_m ?? 0) * view.pxPerM,
      alpha: 0.22,
    });
  for (const { place, minor } of handles()) {
    dot(place, minor ? 3 : 5, { fill: minor ? ACCENT : "#fff", stroke: minor ? "#fff" : ACCENT, width: minor ? 1 : 2 });
  }
}

function drawSketch({ sketch, cursor }) {
  const points = cursor ? [...sketch, cursor] : sketch;
  line(points, { stroke: ACCENT, width: 2.5 });
  for (const point of points) dot(point, 4, { fill: "#fff", stroke: ACCENT, width: 2 });
  if (cursor && sketch.length)
    label(metres(distance(sketch.at(-1), cursor)), cursor, ACCENT, { shift: [12, -12], align: "left" });
}

export function drawStage() {
  const { floor, devices } = scene();
  const underlaid = state.picture && state.bitmap && (played() ?? state.draft).site.name === state.draft.site.name;
  clear();
  drawGrid();
  if (floor.walls.length) paint(pathOf((played() ?? state.map)?.outline ?? [], true), { fill: "#fff", alpha: 0.8 });
  if (underlaid) drawPicture(state.picture, state.bitmap, 0.55);
  if (showsHeat()) drawHeat(shownMap(), underlaid ? 0.75 : 1);
  drawFloor(floor, state.mode === "building");
  for (const { device } of devices) if (device.aim) drawBeam(device);
  if (state.mode === "devices" && state.compare) {
    for (const { device } of devicesOf(showsBefore() ? state.draft : state.compare.draft)) {
      dot(device.position, 7, { stroke: INK, width: 1.3, dash: [2, 3], alpha: 0.7 });
    }
  }
  if (state.probe) drawPaths(state.probe);
  if (played()) drawPlayback(played());
  else if (state.mode === "walk" && !state.sketch.length) drawRoute(walkerOf(shownDraft()));
  drawSelection();
  if (state.tool !== "select") drawSketch(state);
}

/** Devices are buttons over the canvas, so that the keyboard and screen readers reach them. */
export function pins() {
  const active = state.mode === "devices" && !showsBefore();
  return scene().devices.map(({ kind, index, device }) => {
    const [x, y] = toScreen(device.position);
    const props = {
      class: kind,
      style: { translate: `${x}px ${y}px` },
      disabled: !active,
      "data-kind": kind,
      "data-index": index,
      "aria-label": device.id,
      "aria-pressed": active && state.selection?.kind === kind && state.selection.index === index,
    };
    return h("button.pin", props, view.pxPerM > 6 && h("span", {}, device.id));
  });
}
