// Putting another document on the page.

import { call } from "../lib/api.js";
import { fit } from "../stage/view.js";
import { accept, settled } from "./edits.js";
import { forgetMap } from "./predictions.js";
import { devicesOf, state, update } from "./state.js";

const SIMULATED_AT_FIRST = 4; // a paper's whole list takes minutes

export function load(document) {
  forgetMap();
  update({ selection: null, sketch: [], tool: "select", compare: null, playback: null, goal: null, message: null });
  update({ skipped: new Set(document.entrants.slice(SIMULATED_AT_FIRST).map((each) => each.title)) });
  accept(document, { undo: [], redo: [] });
  if (!devicesOf(state.draft).length) update({ mode: "building" });
  update({ imported: document.notes ?? [] });
  fit();
}

export async function open(source) {
  await settled();
  load(await call("open", { source }));
}
