// The bar across the top.

import { button, iconButton, segmented, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { edit, redo, undo } from "../model/edits.js";
import { state, update } from "../model/state.js";
import { MODES, chooseMode } from "../stage/tools.js";
import { fit } from "../stage/view.js";
import { showOpen } from "./open.js";
import { showReport } from "./report.js";
import { showSave } from "./save.js";

async function chooseFloor(name) {
  update({ selection: null, probe: null, sketch: [] });
  await edit((draft) => (draft.floor = name));
  fit();
}

export function header() {
  const { draft, document, history, unsent } = state;
  const floors = draft.site.floors.map((floor) => floor.name);
  const modes = Object.entries(MODES).map(([name, { title }]) => [name, title]);
  return [
    h(
      "div.title",
      {},
      h("img", { src: "icon.svg", alt: "indoortwin" }),
      h("h1", { title: document.source }, draft.site.name),
      floors.length > 1 && select("Floor", floors[document.floor], floors, chooseFloor),
      (document.unsaved || unsent > 0) &&
        h("span.badge", { title: "Kept if you reload or stop the studio" }, "Unsaved"),
    ),
    h("nav", { "aria-label": "Mode" }, segmented(state.mode, modes, chooseMode)),
    h(
      "div.actions",
      {},
      iconButton("undo", "Undo", undo, { disabled: !history.undo.length }),
      iconButton("redo", "Redo", redo, { disabled: !history.redo.length }),
      button("Open", showOpen, { disabled: Boolean(state.job) }),
      button("Report", showReport, { disabled: Boolean(state.job) }),
      button("Save", showSave, { class: "primary" }),
    ),
  ];
}
