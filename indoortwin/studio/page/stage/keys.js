// The keyboard.

import { rounded } from "../lib/geometry.js";
import { edit, redo, undo } from "../model/edits.js";
import { togglePlaying } from "../model/player.js";
import { partOf, played, state, update } from "../model/state.js";
import { showOpen } from "../panels/open.js";
import { showSave } from "../panels/save.js";
import { reshape } from "./handles.js";
import { abandonDrag } from "./pointer.js";
import { chooseTool, deleteSelection, finishSketch } from "./tools.js";
import { fit, zoom } from "./view.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, 1], arrowdown: [0, -1] };

function escape() {
  if (abandonDrag()) return;
  if (state.sketch.length) update({ sketch: [] });
  else if (state.tool !== "select") chooseTool("select");
  else update({ selection: null, probe: null, message: null });
}

function nudge(direction, step_m) {
  const moved = (point) => rounded(point.map((each, axis) => each + step_m * (direction[axis] ?? 0)));
  edit((draft) => {
    const part = partOf(draft, state.selection);
    if (part.position) part.position = moved(part.position);
    else reshape(draft, (corners) => corners.map(moved));
  });
}

function actionFor({ key, ctrlKey, metaKey, shiftKey, target }) {
  const [name, command] = [key.toLowerCase(), ctrlKey || metaKey];
  if (command && name === "s") return () => (target.blur(), showSave());
  if (command && name === "o") return showOpen;
  if (target.matches("input[type=text]")) return null;
  if (command) return { z: shiftKey ? redo : undo, y: redo }[name];
  if (name === "escape") return escape;
  if (target.matches("input, select") || state.preview) return null;
  if (state.sketch.length)
    return { enter: finishSketch, backspace: () => update({ sketch: state.sketch.slice(0, -1) }) }[name];
  if (name in ARROWS) return state.selection && (() => nudge(ARROWS[name], shiftKey ? 1 : 0.1));
  if (name === " ") return played() && !played().live && !target.matches("button") && togglePlaying;
  const closer = () => zoom(1.4);
  return {
    delete: deleteSelection,
    backspace: deleteSelection,
    f: fit,
    "+": closer,
    "=": closer,
    "-": () => zoom(1 / 1.4),
  }[name];
}

export function onKey(event) {
  const action = state.draft && !state.dialog && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}
