// The clock of a playback. A row of a track is [time, x, y, variance of x, covariance, variance of y].

import { played, state, update } from "./state.js";

const SHOWN_AT_FIRST = 2;
const SPEEDS = [1, 2, 4, 8, 16, 64];
const WATCHED_S = 60; // about how long a walk takes to watch, at the speed that it starts with
let lastFrameMs = null;

export const speeds = SPEEDS.map((speed) => [speed, `${speed}×`]);

export function setPlayback(changes) {
  update({ playback: { ...state.playback, ...changes } });
  if (state.playback.playing && lastFrameMs === null) {
    lastFrameMs = performance.now();
    requestAnimationFrame(advance);
  }
}

function advance() {
  const { playing, time, speed, end } = played() ?? {};
  const next = Math.min(time + (speed * (performance.now() - lastFrameMs)) / 1000, end);
  lastFrameMs = null;
  if (state.playback) setPlayback(playing ? { time: next, playing: next < end } : { playing: false });
}

export function togglePlaying() {
  const { playing, time, start, end } = state.playback;
  setPlayback({ playing: !playing, time: time >= end ? start : time });
}

export function startPlayback(result) {
  const lists = [result.truth ?? [], ...result.tracks.map((track) => track.rows)].filter((rows) => rows.length);
  const start = Math.min(...lists.map((rows) => rows[0][0]));
  const end = Math.max(...lists.map((rows) => rows.at(-1)[0]));
  const speed = SPEEDS.find((each) => (end - start) / each <= WATCHED_S) ?? SPEEDS.at(-1);
  const hidden = new Set(result.tracks.slice(SHOWN_AT_FIRST).map((track) => track.name));
  update({ playback: result, mode: "walk", tool: "select", sketch: [], selection: null, probe: null });
  setPlayback({ start, end, time: start, speed, hidden, playing: true });
}

export function startLive({ name, site, outline }) {
  const playback = { title: name, site, outline, live: true, tracks: [{ name: "live", rows: [] }], metrics: [] };
  update({ playback, mode: "walk", tool: "select", sketch: [], selection: null, probe: null });
  setPlayback({ start: 0, end: 0, time: 0, speed: 1, hidden: new Set(), status: "waiting for the first fix" });
}

export function extendLive(updates) {
  if (!updates.length || !state.playback?.live) return;
  const rows = state.playback.tracks[0].rows;
  for (const { row } of updates) rows.push(row);
  setPlayback({ start: rows[0][0], end: rows.at(-1)[0], time: rows.at(-1)[0], status: updates.at(-1).status });
}

/** The number of rows up to `time`. */
export function countUntil(rows, time) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle][0] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}
