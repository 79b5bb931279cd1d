// Which part of the plan is on the screen.

import { bounds } from "../lib/geometry.js";
import { NO_FLOOR, cornersOf, scene, state, update } from "../model/state.js";

const MARGIN_PX = { side: 44, top: 76, bottom: 104 }; // clear of the tools and the legend
const stage = document.getElementById("stage");

export const view = { centre: [0, 0], pxPerM: 20, fitted: true };

const middle = () => [view.width / 2, (view.height + MARGIN_PX.top - MARGIN_PX.bottom) / 2];

export function toScreen([x, y]) {
  const [left, top] = middle();
  return [left + (x - view.centre[0]) * view.pxPerM, top - (y - view.centre[1]) * view.pxPerM];
}

export function toPlan([x, y]) {
  const [left, top] = middle();
  return [view.centre[0] + (x - left) / view.pxPerM, view.centre[1] - (y - top) / view.pxPerM];
}

export function placeOf(event) {
  const box = stage.getBoundingClientRect();
  return toPlan([event.clientX - box.left, event.clientY - box.top]);
}

/** Moves the plan so that `place` comes to where `target` is now. */
export function pan(place, target) {
  view.centre = view.centre.map((each, axis) => each + place[axis] - target[axis]);
  view.fitted = false;
  update();
}

export function zoom(factor, about = view.centre) {
  const pixel = toScreen(about);
  view.pxPerM = Math.min(Math.max(view.pxPerM * factor, 0.05), 2000);
  pan(about, toPlan(pixel));
}

export function fit() {
  Object.assign(view, { width: stage.clientWidth, height: stage.clientHeight, fitted: true });
  if (!state.draft) return;
  const { floor, devices } = scene();
  const points = Object.keys(NO_FLOOR).flatMap((kind) => floor[kind].flatMap(cornersOf));
  const all = [...points, ...devices.map(({ device }) => device.position)];
  const [low, high] = bounds(
    all.length
      ? all
      : [
          [0, 0],
          [20, 12],
        ],
  );
  const room = [view.width - 2 * MARGIN_PX.side, view.height - MARGIN_PX.top - MARGIN_PX.bottom];
  view.centre = low.map((each, axis) => (each + high[axis]) / 2);
  view.pxPerM = Math.max(Math.min(...room.map((px, axis) => px / Math.max(high[axis] - low[axis], 4))), 0.05);
  update();
}

/** The shortest of 1, 2, 5, 10 … metres that is at least so many pixels long. */
export function roundLength(pixels) {
  const least = pixels / view.pxPerM;
  return [1, 2, 5, 10]
    .map((each) => +(each * 10 ** Math.floor(Math.log10(least))).toPrecision(1))
    .find((each) => each >= least);
}

new ResizeObserver(() => {
  if (view.fitted) fit();
  Object.assign(view, { width: stage.clientWidth, height: stage.clientHeight });
  update();
}).observe(stage);
