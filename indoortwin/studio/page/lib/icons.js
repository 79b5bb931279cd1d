// Line icons on a 20 × 20 grid.

import { h } from "./dom.js";

const PATHS = {
  select: "M5 3l11 7-5 1.2L8.5 16z",
  wall: "M3 16V5h8v7h6",
  door: "M2 16h3V6a10 10 0 0 1 10 10h3",
  window: "M2 10h3m10 0h3M5 7h10v6H5zM5 10h10",
  obstacle: "M4 5h12v10H4zM4 12l7-7M9 15l7-7",
  region: "M4 7V4h3m6 0h3v3m0 6v3h-3m-6 0H4v-3",
  ap: "M3 8a10 10 0 0 1 14 0M6 11.5a6 6 0 0 1 8 0M10 15v.5",
  anchor: "M3 8h3l4-4v12l-4-4H3zM13 7.5a4 4 0 0 1 0 5M15.5 5a8 8 0 0 1 0 10",
  route: "M4 16h8a3 3 0 0 0 0-6H8a3 3 0 0 1 0-6h8m-2-2l2 2-2 2",
  undo: "M7 4L3 8l4 4M3 8h9a4 4 0 0 1 0 8H9",
  redo: "M13 4l4 4-4 4M17 8H8a4 4 0 0 0 0 8h3",
  plus: "M10 4v12M4 10h12",
  minus: "M4 10h12",
  fit: "M3 7V3h4m6 0h4v4m0 6v4h-4m-6 0H3v-4M8 8h4v4H8z",
  play: "M6 4l10 6-10 6z",
  pause: "M7 4v12M13 4v12",
  close: "M5 5l10 10M15 5L5 15",
  trash: "M4 6h12M8 6V4h4v2M6 6l.5 10h7L14 6",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, h("path", { d: PATHS[name] }));
