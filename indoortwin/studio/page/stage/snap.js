// Where a click lands, and what it lands on.

import { bounds, contains, distance, least, nearestOn, rounded } from "../lib/geometry.js";
import { listOf, state } from "../model/state.js";
import { roundLength, view } from "./view.js";

export const reach = () => 9 / view.pxPerM;

/** The wall within reach, with the nearest place on it. */
export function wallAt(place, except) {
  const walls = listOf(state.draft, "walls").filter((wall) => wall !== except);
  const found = least(
    walls.map((wall) => ({ wall, ...nearestOn(wall.points, place) })),
    (each) => each.gap,
  );
  return found?.gap <= reach() + found?.wall.thickness_m / 2 ? found : null;
}

export const onGrid = (place) => rounded(place, Math.max(roundLength(2.5), 0.01));

/** To a wall's corner; else square to the last point drawn and onto a wall; else to the grid. */
export function snapped(place, except) {
  if (state.mode !== "building") return onGrid(place);
  const corners = listOf(state.draft, "walls").flatMap((wall) => (wall === except ? [] : wall.points));
  const corner = least([...state.sketch, ...corners], (each) => distance(each, place));
  if (corner && distance(corner, place) <= reach()) return corner;
  const guides = [state.sketch.at(-1), state.sketch[0], ...(except?.points ?? except?.polygon ?? [])];
  const square = onGrid(place).map(
    (each, axis) => guides.find((guide) => Math.abs(guide?.[axis] - place[axis]) <= reach())?.[axis] ?? each,
  );
  return rounded(wallAt(square, except)?.point ?? square);
}

/** Openings come before walls, and small areas before those round them. */
export function partAt(place) {
  for (const kind of ["openings", "walls", "obstacles", "regions"]) {
    const size = ({ points, polygon, thickness_m = 0 }) => {
      if (polygon) return contains(polygon, place) ? distance(...bounds(polygon)) : Infinity;
      const { gap } = nearestOn(points, place);
      return gap <= reach() + thickness_m / 2 ? gap : Infinity;
    };
    const found = least([...listOf(state.draft, kind).map(size).entries()], ([, each]) => each);
    if (found?.[1] < Infinity) return { kind, index: found[0] };
  }
  return null;
}
