// What can be taken hold of. Each handle has a `place`, and a `move` that alters a draft.

import { between, bounds, distance, nearestOn, rounded, segments } from "../lib/geometry.js";
import {
  cornersOf,
  floorOf,
  listOf,
  partOf,
  played,
  shownDraft,
  showsBefore,
  state,
  walkerOf,
} from "../model/state.js";
import { view } from "./view.js";

const ON_WALL_M = 0.05;
const SPLIT_PX = 60; // a shorter side has no handle in its middle

/** The openings that lie along a wall, each with the places of its ends on it. */
export function openingsOn(draft, wall) {
  return listOf(draft, "openings")
    .map((opening, index) => ({ index, ends: opening.points.map((end) => nearestOn(wall.points, end)) }))
    .filter(({ ends }) => ends.every((end) => end.gap <= ON_WALL_M + wall.thickness_m / 2));
}

/** Gives the selected part new corners, made from those that it had. A wall takes its openings along. */
export function reshape(draft, change) {
  const [before, part] = [partOf(state.draft, state.selection), partOf(draft, state.selection)];
  const corners = change(cornersOf(before)).map((corner) => rounded(corner));
  part[part.points ? "points" : "polygon"] = corners;
  if (state.selection.kind !== "walls" || corners.length !== before.points.length) return;
  for (const { index, ends } of openingsOn(state.draft, before)) {
    const moved = ends.map(({ segment, share }) => between(corners[segment], corners[segment + 1], share));
    const kept = Math.min(distance(ends[0].point, ends[1].point) / distance(...moved), 1); // a door does not stretch
    listOf(draft, "openings")[index].points = [-kept, kept].map((side) => rounded(between(...moved, (1 + side) / 2)));
  }
}

function shapeHandles(part) {
  const corners = cornersOf(part);
  const ring = part.points?.length > 2 && !distance(corners[0], corners.at(-1));
  const isCorner = (index, other) => other === index || (ring && !index && other === corners.length - 1);
  const without = (index) => (old) => {
    const kept = old.filter((_, other) => !isCorner(index, other));
    return ring && !index ? [...kept, kept[0]] : kept;
  };
  const ends = corners.slice(0, ring ? -1 : undefined).map((place, index) => ({
    place,
    move: (draft, to) => reshape(draft, (old) => old.map((each, other) => (isCorner(index, other) ? to : each))),
    remove: corners.length > (ring ? 4 : part.points ? 2 : 3) && ((draft) => reshape(draft, without(index))),
  }));
  if (state.selection.kind === "openings" || state.preview) return ends;
  const middles = segments(corners, !part.points).map(([a, b], index) => ({
    place: between(a, b, 0.5),
    minor: true,
    hidden: distance(a, b) * view.pxPerM < SPLIT_PX,
    move: (draft, to) => reshape(draft, (old) => old.toSpliced(index + 1, 0, to)),
  }));
  return [...ends, ...middles.filter((each) => !each.hidden)];
}

/** A stop in a region is shown at the region's middle. */
export function stopPlace({ at, region }) {
  const named = floorOf(state.draft)?.regions.find((each) => each.name.toLowerCase() === region?.toLowerCase());
  return at ?? (named && between(...bounds(named.polygon), 0.5));
}

function routeHandles(route) {
  const all = route.map((stop, index) => ({
    place: stopPlace(stop),
    move: (draft, at) => Object.assign(walkerOf(draft).route[index], { at, region: undefined }),
    remove: route.length > 2 && ((draft) => walkerOf(draft).route.splice(index, 1)),
  }));
  return all.filter((each) => each.place);
}

export function handles() {
  if (state.tool !== "select" || showsBefore() || played()) return [];
  if (state.mode === "walk") return routeHandles(walkerOf(shownDraft()).route ?? []);
  const which = state.selection;
  const part = partOf(shownDraft(), which);
  if (part && !part.position) return shapeHandles(part);
  if (!part?.aim) return [];
  return [{ place: part.aim, move: (draft, to) => (partOf(draft, which).aim = [...to, part.aim[2]]) }];
}
