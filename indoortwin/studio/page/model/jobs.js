// Slow work on the server: starting it, following it, and what its result does to the page.

import { call } from "../lib/api.js";
import { fit } from "../stage/view.js";
import { edit, settled } from "./edits.js";
import { extendLive, startLive, startPlayback } from "./player.js";
import { complain, state, tell, update } from "./state.js";
import { rescale } from "./scale.js";

const POLL_MS = 120;

async function takeLayout({ layout, simulated_p90_m }) {
  await settled();
  const before = { draft: state.draft, map: await mapAtRest() };
  const revision = state.document.revision;
  update({ selection: null, probe: null, mode: "devices", tool: "select", sketch: [] });
  await edit((draft) => Object.assign(draft.site, layout));
  if (state.document.revision === revision) return;
  await mapAtRest();
  update({ compare: { ...before, showing: "after", simulated_p90_m } });
  rescale(true);
}

async function mapAtRest() {
  while (state.tracing) await pause();
  return state.map;
}

function download(html, { of }) {
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: `${state.draft.name}-${of}-report.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function play(result, { kind }) {
  startPlayback(result);
  if (kind === "play") fit();
}

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));
const RESULTS = { optimise: takeLayout, simulate: play, play, report: download };

export async function followJob(about) {
  const live = !(about.kind in RESULTS);
  update({ job: { ...about, live } });
  if (live) {
    startLive(about);
    fit();
  }
  try {
    let status;
    let since = 0;
    do {
      await pause();
      status = await call("job", { since });
      since += status.updates.length;
      if (live) extendLive(status.updates);
      update({ job: { ...state.job, ...status } });
    } while (status.running);
    if (status.error) throw new Error(status.error);
    while (state.preview) await pause(); // a result must not take away what is being dragged
    if (!status.cancelled && !live) await RESULTS[about.kind](status.result, about);
    tell([...(about.kind === "record" ? [`The capture is in ${about.name}.`] : []), ...(status.warnings ?? [])]);
  } catch (error) {
    complain(error);
  } finally {
    if (live) update({ playback: state.playback?.tracks[0].rows.length ? { ...state.playback, live: false } : null });
    update({ job: null });
  }
}

export async function startJob(kind, fields) {
  update({ message: null });
  await settled();
  await call(kind, fields).then(followJob, complain);
}

export function cancelJob() {
  update({ job: { ...state.job, stopping: true } });
  call("cancel").catch(complain);
}
