// Draws the floor: its grid, picture, regions, furniture, walls and openings.

import { materialColour } from "../lib/colours.js";
import { between, bounds, contains, distance, nearestOn } from "../lib/geometry.js";
import { context, image, label, line, paint, pathOf, shape } from "./pen.js";
import { roundLength, toPlan, toScreen, view } from "./view.js";

const depths = new WeakMap();
const widthPx = (thickness_m) => Math.max((thickness_m ?? 0.1) * view.pxPerM, 2);

export function drawGrid() {
  const step = roundLength(24);
  const [low, high] = [toPlan([0, view.height]), toPlan([view.width, 0])];
  const lines = [];
  for (let x = Math.ceil(low[0] / step) * step; x < high[0]; x += step)
    lines.push([
      [x, low[1]],
      [x, high[1]],
    ]);
  for (let y = Math.ceil(low[1] / step) * step; y < high[1]; y += step)
    lines.push([
      [low[0], y],
      [high[0], y],
    ]);
  paint(pathOf(lines), { stroke: "#1c2430", alpha: 0.05 });
}

export function drawPicture({ origin_m, width_m }, bitmap, alpha) {
  const depth_m = (width_m * bitmap.height) / bitmap.width;
  image(bitmap, [origin_m[0], origin_m[1] + depth_m], [width_m, depth_m], alpha);
}

function drawRegion({ polygon, keep_out, priority }, outlined) {
  const special = keep_out || priority === 0;
  if (outlined || special) {
    const fill = keep_out ? "#d23c3c14" : priority === 0 ? "#1c243014" : "#0b6bcb08";
    shape(polygon, { fill, stroke: keep_out ? "#d23c3c" : "#0b6bcb66", dash: [4, 4] });
  }
}

function nameRegion({ name, polygon }) {
  const [low, high] = bounds(polygon);
  const place = [(low[0] + high[0]) / 2, high[1] - Math.min(20 / view.pxPerM, (high[1] - low[1]) / 2)];
  const room = (high[0] - low[0]) * view.pxPerM - 8;
  if (contains(polygon, place)) label(name, place, "#1c2430a6", { room, halo: false });
}

function drawOpening({ points: [hinge, jamb], kind, material, open }) {
  const stroke = materialColour(material ?? (kind === "window" ? "glass" : "wood"));
  if (kind === "passage") return line([hinge, jamb], { stroke: "#7d8794", dash: [2, 4] });
  if (kind === "window" || !open) return line([hinge, jamb], { stroke, width: widthPx(0.08), sharp: true });
  const [from, to] = [toScreen(hinge), toScreen(jamb)];
  const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
  const swing = new Path2D();
  swing.moveTo(...from);
  swing.arc(...from, distance(from, to), angle - 0.6, angle);
  paint(swing, { fill: "#ffffff66", stroke, width: 1.2 });
}

/** For each opening, the thickness of the wall that it is in. */
function depthsOf(floor) {
  const boxes = floor.walls.map((wall) => bounds(wall.points));
  return floor.openings.map(({ points }) => {
    const middle = between(...points, 0.5);
    const near = (_, index) =>
      middle.every((each, axis) => each > boxes[index][0][axis] - 1 && each < boxes[index][1][axis] + 1);
    const around = floor.walls
      .filter(near)
      .filter((wall) => nearestOn(wall.points, middle).gap < wall.thickness_m / 2 + 0.05);
    return Math.max(0, ...around.map((wall) => wall.thickness_m));
  });
}

function allButOpenings(floor) {
  if (!depths.has(floor)) depths.set(floor, depthsOf(floor));
  const holes = floor.openings.map(({ points: [a, b] }, index) => {
    const half = (widthPx(depths.get(floor)[index]) + 2) / 2 / view.pxPerM / distance(a, b);
    const aside = (point, side) => [point[0] + side * half * (b[1] - a[1]), point[1] - side * half * (b[0] - a[0])];
    return [aside(a, 1), aside(b, 1), aside(b, -1), aside(a, -1)];
  });
  const path = pathOf(holes, true);
  path.rect(0, 0, view.width, view.height);
  return path;
}

export function drawFloor(floor, outlined) {
  for (const region of floor.regions) drawRegion(region, outlined);
  for (const { polygon, material, height_m } of floor.obstacles) {
    const colour = materialColour(material);
    shape(polygon, { fill: height_m >= floor.height_m ? colour : "#f4f1ec", stroke: colour, sharp: true });
  }
  context.save();
  context.clip(allButOpenings(floor), "evenodd");
  for (const { points, material, thickness_m } of floor.walls.toSorted((a, b) => a.thickness_m - b.thickness_m)) {
    const draw = distance(points[0], points.at(-1)) ? line : shape;
    draw(points, { stroke: materialColour(material), width: widthPx(thickness_m), sharp: true });
  }
  context.restore();
  floor.openings.forEach(drawOpening);
  floor.regions.forEach(nameRegion);
}
