// Draws a playback: the truth, the tracks, and their 95% ellipses.

import { INK, trackColour } from "../lib/colours.js";
import { between } from "../lib/geometry.js";
import { countUntil } from "../model/player.js";
import { dot, paint, pathOf } from "./pen.js";
import { toScreen, view } from "./view.js";

const CHI_SQUARED_95 = 5.991;
const GAP_S = 5; // no line is drawn across a longer one
const TAIL_S = 12;

const hasFix = (row) => row?.[1] != null;
const joined = (a, b) => hasFix(a) && hasFix(b) && b[0] - a[0] <= GAP_S;

function trail(rows) {
  const runs = [];
  rows.forEach((row, index) => {
    if (!joined(rows[index - 1], row)) runs.push([]);
    if (hasFix(row)) runs.at(-1).push(row.slice(1, 3));
  });
  return pathOf(runs);
}

/** The rows until `time`, ending on one that is moved on towards the next, so that the dot glides. */
function until(rows, time) {
  const past = rows.slice(0, countUntil(rows, time));
  const [last, next] = [past.at(-1), rows[past.length]];
  if (!joined(last, next)) return past;
  const place = between(last.slice(1), next.slice(1), (time - last[0]) / (next[0] - last[0]));
  return [...past, [time, ...place, ...last.slice(3)]];
}

function drawEllipse([, x, y, xx, xy, yy], colour) {
  if (xx == null) return;
  const [mean, apart] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  const radii = [mean + apart, mean - apart].map((each) => Math.sqrt(CHI_SQUARED_95 * Math.max(each, 0)) * view.pxPerM);
  const path = new Path2D();
  path.ellipse(...toScreen([x, y]), ...radii, -Math.atan2(2 * xy, xx - yy) / 2, 0, 2 * Math.PI);
  paint(path, { fill: colour, alpha: Math.min(0.14, 10 / radii[0]) }); // a large one must not flood the plan
  paint(path, { stroke: colour, width: 1.2 });
}

function drawTrack(rows, time, colour, width, radius = 5) {
  const past = until(rows, time);
  const now = past.at(-1);
  paint(trail(past), { stroke: colour, width: width - 0.7, alpha: 0.45 });
  paint(trail(past.slice(countUntil(past, time - TAIL_S))), { stroke: colour, width });
  if (!hasFix(now) || time - now[0] > GAP_S) return;
  drawEllipse(now, colour);
  dot(now.slice(1), radius, { fill: colour, stroke: "#fff", width: 1.5 });
}

export function drawPlayback({ truth, tracks, time, hidden }) {
  if (truth) paint(trail(truth), { stroke: INK, dash: [2, 4], alpha: 0.4 });
  if (truth) drawTrack(truth, time, INK, 1.8, 8); // larger, so that it shows round a fix that is right
  for (const [index, { name, rows }] of [...tracks.entries()].reverse()) {
    if (!hidden.has(name)) drawTrack(rows, time, trackColour(index), index ? 1.8 : 2.4);
  }
}
