// Everything that the page shows. After any change, update() has it drawn again.

export const state = {
  choices: null, // what the server offers: materials, terminals and so on
  document: null, // as the server last accepted it
  draft: null, // the scenario, with edits that are still on their way
  preview: null, // a copy of it, while something is dragged
  picture: null,
  bitmap: null,
  history: { undo: [], redo: [] },
  unsent: 0,
  imported: [], // what an upload took, skipped and assumed

  mode: "devices",
  tool: "select",
  selection: null, // {kind, index}
  sketch: [], // the points of what is being drawn
  cursor: null,
  pen: { material: "plasterboard", thickness_m: 0.1 },

  map: null,
  baseline: null, // the map before the last change
  tracing: false,
  layer: "p90_m",
  scale: null,
  probe: null, // {place, link}
  goal: null,
  compare: null, // {draft, map} from before an optimisation, and which of the two is showing

  skipped: new Set(), // estimators that are not to be simulated
  playback: null,
  job: null,
  message: null,
  dialog: null,
};

let render = () => {};
let scheduled = false;

export function onUpdate(listener) {
  render = listener;
}

export function update(changes) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    render();
  });
}

export const tell = (lines, problem = false) => lines.length && update({ message: { lines, problem } });
export const complain = (error) => tell([error.message], true);

export const DEVICES = ["access_points", "anchors"];
export const NO_FLOOR = { walls: [], openings: [], obstacles: [], regions: [] };

export const showsBefore = () => state.mode === "devices" && state.compare?.showing === "before";
export const played = () => (state.mode === "walk" ? state.playback : null);
export const shownDraft = () => state.preview ?? (showsBefore() ? state.compare.draft : state.draft);
export const shownMap = () => (showsBefore() ? state.compare.map : state.map);

export const floorOf = (draft) => draft.site.floors[state.document.floor];
export const listOf = (draft, kind) => (DEVICES.includes(kind) ? draft.site : (floorOf(draft) ?? NO_FLOOR))[kind];
export const partOf = (draft, which) => which && listOf(draft, which.kind)[which.index];
export const cornersOf = (part) => part.points ?? part.polygon;

/** The walker whose terminal is scored. */
export const walkerOf = (draft) => draft.walkers.find((walk) => walk.device !== null) ?? draft.walkers[0];

const listDevices = (site) => DEVICES.flatMap((kind) => site[kind].map((device, index) => ({ kind, index, device })));

export const devicesOf = (draft) =>
  listDevices(draft.site).filter(({ kind, device }) => !state.document.on_other_floors[kind].includes(device.id));

/** The floor and the devices on the stage. A capture brings its own. */
export function scene() {
  const site = played()?.site;
  if (site) return { floor: site.floors[0] ?? NO_FLOOR, devices: listDevices(site) };
  return { floor: floorOf(shownDraft()) ?? NO_FLOOR, devices: devicesOf(shownDraft()) };
}
