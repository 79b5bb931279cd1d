// Drawing on the canvas: places are in metres, widths and sizes in pixels.

import { toScreen, view } from "./view.js";

const canvas = document.getElementById("canvas");
export const context = canvas.getContext("2d");

export function clear() {
  const [width, height] = [view.width, view.height].map((px) => Math.round(px * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
}

export function pathOf(lines, closed = false) {
  const path = new Path2D();
  for (const points of lines) {
    points.forEach((point, index) => path[index ? "lineTo" : "moveTo"](...toScreen(point)));
    if (closed) path.closePath();
  }
  return path;
}

export function paint(path, { fill, stroke, width = 1, dash = [], alpha = 1, sharp = false }) {
  Object.assign(context, { globalAlpha: alpha, lineWidth: width, fillStyle: fill, strokeStyle: stroke });
  Object.assign(context, { lineCap: sharp ? "butt" : "round", lineJoin: sharp ? "miter" : "round" });
  context.setLineDash(dash);
  if (fill) context.fill(path, "evenodd");
  if (stroke) context.stroke(path);
  context.globalAlpha = 1;
}

export const line = (points, style) => paint(pathOf([points]), style);
export const shape = (points, style) => paint(pathOf([points], true), style);

export function dot(place, radius, style) {
  const path = new Path2D();
  path.arc(...toScreen(place), radius, 0, 2 * Math.PI);
  paint(path, style);
}

/** Left out if it is wider than `room` pixels. */
export function label(text, place, colour, { shift = [0, 0], room = Infinity, halo = true, align = "center" } = {}) {
  const [x, y] = toScreen(place).map((each, axis) => each + shift[axis]);
  Object.assign(context, { font: `11px ${FONT}`, textAlign: align, textBaseline: "middle", lineJoin: "round" });
  Object.assign(context, { fillStyle: colour, strokeStyle: "#fff", lineWidth: 3 });
  if (context.measureText(text).width > room) return;
  context.setLineDash([]);
  if (halo) context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** `corner` is the image's top left. */
export function image(source, corner, size_m, alpha = 1) {
  Object.assign(context, { globalAlpha: alpha, imageSmoothingQuality: "low" });
  context.drawImage(source, ...toScreen(corner), ...size_m.map((each) => each * view.pxPerM));
  context.globalAlpha = 1;
}

const FONT = getComputedStyle(canvas).fontFamily;
