// Changes to the document. Each shows at once, and is taken back if the server refuses it.

import { call, fetchPicture } from "../lib/api.js";
import { refreshMap, refreshPaths } from "./predictions.js";
import { DEVICES, NO_FLOOR, complain, floorOf, listOf, partOf, state, tell, update } from "./state.js";

const MOST_STEPS = 200;
let queue = Promise.resolve();
let acceptedHistory = state.history;
let refusals = 0;

const current = () => ({ draft: state.draft, picture: state.picture });

/** Resolves once the server has answered every edit so far. */
export const settled = () => queue;

function show({ draft, picture }) {
  if (picture?.file !== state.picture?.file) {
    update({ bitmap: null });
    if (picture) fetchPicture(picture.file).then((bitmap) => update({ bitmap }), complain);
  }
  update({ draft, picture, selection: partOf(draft, state.selection) ? state.selection : null });
}

/** Takes the server's word for the document. */
export function accept(document, history = state.history) {
  update({ document, history: (acceptedHistory = history) });
  show(document);
  refreshMap();
  refreshPaths();
}

function submit(version, history) {
  const refusalsBefore = refusals;
  show(version);
  update({ history, unsent: state.unsent + 1, compare: null, message: null, preview: null });
  if (!state.playback?.live) update({ playback: null });
  queue = queue.then(async () => {
    try {
      if (refusals !== refusalsBefore) return; // it was built on one that was refused
      state.document = await call("edit", { revision: state.document.revision, ...version });
      acceptedHistory = history;
      tell(state.document.notes);
    } catch (error) {
      refusals++;
      complain(error);
    } finally {
      if (--state.unsent === 0) accept(state.document, acceptedHistory);
    }
  });
  return queue;
}

export const historyWithNow = () => ({ undo: [...state.history.undo, current()].slice(-MOST_STEPS), redo: [] });
export const commit = (changes) => submit({ ...current(), ...changes }, historyWithNow());

/** `change` is given a copy of the draft to alter. */
export function edit(change) {
  const draft = structuredClone(state.draft);
  change(draft);
  return commit({ draft });
}

function travel(from, to) {
  const steps = state.history[from];
  if (!steps.length || state.preview) return;
  update({ selection: null, probe: null });
  submit(steps.at(-1), { [from]: steps.slice(0, -1), [to]: [...state.history[to], current()] });
}

export const undo = () => travel("undo", "redo");
export const redo = () => travel("redo", "undo");

export const setter = (which, name) => (value) => edit((draft) => (partOf(draft, which)[name] = value));

export function addPart(kind, part) {
  edit((draft) => {
    if (!floorOf(draft)) {
      const heights = DEVICES.flatMap((each) => draft.site[each]).map((device) => device.position[2] + 0.2);
      draft.site.floors.push({ ...structuredClone(NO_FLOOR), height_m: Math.max(3, ...heights) });
    }
    listOf(draft, kind).push(part);
  });
  update({ selection: { kind, index: listOf(state.draft, kind).length - 1 } });
}

let adding = Promise.resolve();

/** One after another, since the server names each after those that it has. */
export function addDevice(kind, place_m) {
  adding = adding.then(async () => {
    await settled();
    try {
      const { device, frame_s } = await call("new_device", { kind, place_m });
      const grown = frame_s !== state.draft.site.frame_s;
      edit((draft) => Object.assign(draft.site, { frame_s })[kind].push(device));
      update({ selection: { kind, index: state.draft.site[kind].length - 1 }, probe: null });
      if (grown) tell([`The frame grew to ${frame_s} s, to give ${device.id} a slot of its own.`]);
    } catch (error) {
      complain(error);
    }
  });
}
