// Starts the page, and draws all of it whenever the state changes.

import { call } from "./lib/api.js";
import { h, patch } from "./lib/dom.js";
import { load } from "./model/documents.js";
import { followJob } from "./model/jobs.js";
import { onUpdate, state, update } from "./model/state.js";
import { buildingPanel } from "./panels/building.js";
import { devicesPanel } from "./panels/devices.js";
import { drawDialog } from "./panels/dialog.js";
import { header } from "./panels/header.js";
import { showUpload } from "./panels/upload.js";
import { walkPanel } from "./panels/walk.js";
import { drawStage, pins } from "./stage/draw.js";
import { onKey } from "./stage/keys.js";
import { overlay } from "./stage/overlay.js";
import { listenToPointer } from "./stage/pointer.js";

const PANELS = { building: buildingPanel, devices: devicesPanel, walk: walkPanel };
const byId = (id) => document.getElementById(id);

function render() {
  document.title = `${state.draft.site.name} – indoortwin studio`;
  document.body.ariaBusy = Boolean(state.tracing || state.unsent || state.job);
  Object.assign(byId("stage").dataset, { mode: state.mode, tool: state.tool });
  drawStage();
  patch(byId("pins"), pins());
  patch(byId("overlay"), overlay());
  patch(byId("header"), header());
  patch(byId("panel"), PANELS[state.mode]());
  drawDialog();
}

addEventListener("hashchange", () => location.reload());
try {
  const [choices, opened, job] = await Promise.all(["choices", "state", "running"].map((name) => call(name)));
  update({ choices });
  load(opened);
  onUpdate(render);
  listenToPointer(byId("stage"));
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => state.unsent && event.preventDefault());
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length && !state.job) showUpload(event.dataTransfer.files[0]);
  });
  if (job) followJob(job);
} catch (error) {
  patch(document.body, h("p.error", { role: "alert" }, error.message));
}
