// The error map, as colours under the plan.

import { HEAT } from "../lib/colours.js";
import { shareOf } from "../model/scale.js";
import { state } from "../model/state.js";
import { context, image, pathOf } from "./pen.js";

const RIM = 3; // cells by which the colours spread, so that they reach the walls
let painted = {};

/** The grid with a rim round it, north row first. A cell with no value takes the mean of its neighbours. */
function spread(map) {
  const [width, height] = [map.columns + 2 * RIM, map.rows + 2 * RIM];
  let grid = new Float32Array(width * height).fill(NaN);
  map.layers[state.layer].forEach((value, cell) => {
    const [row, column] = [Math.floor(cell / map.columns), cell % map.columns];
    grid[(height - 1 - RIM - row) * width + RIM + column] = Math.min(Math.max(shareOf(value), 0), 1);
  });
  const steps = [-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1];
  for (let pass = 0; pass < RIM; pass++) {
    grid = grid.map((share, cell, known) => {
      if (share >= 0) return share;
      let [sum, count] = [0, 0];
      for (const step of steps) if (known[cell + step] >= 0) [sum, count] = [sum + known[cell + step], count + 1];
      return sum / count;
    });
  }
  return { grid, width, height };
}

function tile(map) {
  const { grid, width, height } = spread(map);
  const pixels = new ImageData(width, height);
  grid.forEach((share, cell) => {
    if (Number.isNaN(share)) return;
    const along = share * (HEAT.length - 1);
    const stop = Math.min(Math.floor(along), HEAT.length - 2);
    HEAT[stop].forEach((from, channel) => {
      pixels.data[4 * cell + channel] = from + (HEAT[stop + 1][channel] - from) * (along - stop);
    });
    pixels.data[4 * cell + 3] = 255;
  });
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

export function drawHeat(map, alpha) {
  if (painted.map !== map || painted.scale !== state.scale) painted = { map, scale: state.scale, tile: tile(map) };
  const { first_m, cell_m, rows } = map;
  context.save();
  if (map.outline) context.clip(pathOf(map.outline, true), "evenodd");
  const corner = [first_m[0] - (RIM + 0.5) * cell_m, first_m[1] + (rows + RIM - 0.5) * cell_m];
  image(painted.tile, corner, [painted.tile.width * cell_m, painted.tile.height * cell_m], alpha);
  context.restore();
}

/** NaN where the map has no cell. */
export function valueUnder(map, place) {
  const [column, row] = place.map((each, axis) => Math.round((each - map.first_m[axis]) / map.cell_m));
  return column >= 0 && column < map.columns ? (map.layers[state.layer][row * map.columns + column] ?? NaN) : NaN;
}
