// The mouse or finger on the stage: clicks, drags, pan and zoom.

import { distance, least, rounded } from "../lib/geometry.js";
import { commit, edit } from "../model/edits.js";
import { previewMap, refreshMap, refreshPaths } from "../model/predictions.js";
import { partOf, state, update } from "../model/state.js";
import { handles, reshape } from "./handles.js";
import { onGrid, partAt, reach, snapped } from "./snap.js";
import { TOOLS } from "./tools.js";
import { pan, placeOf, zoom } from "./view.js";

const DRAG_PX = 4;
let gesture = null; // {pixel, start, move, dragging, onPin}

const pixelOf = (event) => [event.clientX, event.clientY];
const plus = (point, shift) => shift.map((each, axis) => point[axis] + each);
const selected = () => partOf(state.draft, state.selection);

const landing = (event, except) => (event.altKey ? rounded(placeOf(event)) : snapped(placeOf(event), except));

function handleAt(place) {
  const nearest = least(handles(), (each) => distance(each.place, place));
  return nearest && distance(nearest.place, place) <= reach() ? nearest : null;
}

function selectPin(target) {
  const pin = target.closest(".pin:enabled");
  if (!pin) return false;
  update({ selection: { kind: pin.dataset.kind, index: +pin.dataset.index }, tool: "select" });
  refreshPaths();
  return true;
}

/** How a drag from `start` alters the draft. Null if it pans. */
function moverAt(start, onPin) {
  const which = state.selection;
  const shift = (event) => placeOf(event).map((each, axis) => each - start[axis]);
  if (onPin) {
    const { position } = selected();
    return (draft, event) => (partOf(draft, which).position = [...onGrid(plus(position, shift(event))), position[2]]);
  }
  const handle = handleAt(start);
  if (handle) return (draft, event) => handle.move(draft, landing(event, selected()));
  const under = state.mode === "building" && state.tool === "select" && partAt(start);
  if (!under || partOf(state.draft, under) !== selected()) return null;
  return (draft, event) => reshape(draft, (corners) => corners.map((each) => plus(each, onGrid(shift(event)))));
}

function press(event) {
  if (event.button > 1 || gesture || !state.draft) return;
  const start = placeOf(event);
  const onPin = event.button === 0 && selectPin(event.target);
  gesture = { pixel: pixelOf(event), start, onPin, move: event.button === 0 && moverAt(start, onPin) };
  event.currentTarget.setPointerCapture(event.pointerId);
}

function move(event) {
  if (!state.draft || !event.isPrimary) return;
  if (!gesture) return update({ cursor: state.tool === "select" ? placeOf(event) : landing(event) });
  gesture.dragging ||= distance(gesture.pixel, pixelOf(event)) > DRAG_PX;
  if (!gesture.dragging) return;
  if (!gesture.move) return pan(gesture.start, placeOf(event));
  update({ preview: state.preview ?? structuredClone(state.draft), cursor: null });
  gesture.move(state.preview, event);
  if (state.mode !== "devices") return;
  previewMap(state.selection.kind, partOf(state.preview, state.selection));
  refreshPaths();
}

function release(event) {
  if (!gesture || !event.isPrimary) return;
  const { dragging, onPin, start } = gesture;
  gesture = null;
  if (state.preview) commit({ draft: state.preview });
  else if (!dragging && !onPin && event.button === 0 && !handleAt(start))
    TOOLS[state.tool].click(start, landing(event));
}

/** Puts back what is being dragged. False if nothing was. */
export function abandonDrag() {
  gesture = null;
  if (!state.preview) return false;
  update({ preview: null });
  refreshMap();
  refreshPaths();
  return true;
}

export function listenToPointer(stage) {
  Object.assign(stage, {
    onpointerdown: press,
    onpointermove: move,
    onpointerup: release,
    onpointercancel: abandonDrag,
  });
  stage.onpointerleave = () => update({ cursor: null });
  stage.ondblclick = (event) => {
    const remove = handleAt(placeOf(event))?.remove;
    if (remove && !TOOLS[toolAtFirstClick].finish) edit(remove);
  };
  // The double click that ends a route must not go on to remove its last stop.
  let toolAtFirstClick = state.tool;
  stage.onmousedown = (event) => {
    if (event.detail === 1) toolAtFirstClick = state.tool;
  };
  stage.addEventListener("focusin", (event) => selectPin(event.target));
  const wheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.04 : event.ctrlKey ? 0.01 : 0.0015)), placeOf(event));
  };
  stage.addEventListener("wheel", wheel, { passive: false });
}
