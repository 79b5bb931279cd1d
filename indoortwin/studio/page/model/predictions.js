// Keeps the error map and the probed paths up with the draft.

import { call, newestOnly } from "../lib/api.js";
import { complain, partOf, state, update } from "./state.js";
import { rescale } from "./scale.js";

const mapping = newestOnly((tracing) => update({ tracing }));
const probing = newestOnly();
let lastSettled = null;
let documents = 0;

function decoded(map) {
  const grid = (text) => new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
  for (const name in map.layers) map.layers[name] = grid(map.layers[name]);
  return map;
}

function ask(name, fields, take, fail) {
  const asked = documents;
  mapping(() => call(name, fields).then((map) => map && asked === documents && take(decoded(map)), fail));
}

export function forgetMap() {
  documents++;
  lastSettled = null;
  update({ map: null, baseline: null, scale: null, probe: null });
}

export function refreshMap() {
  const take = (map) => {
    update({ map, baseline: lastSettled });
    lastSettled = map;
    rescale();
  };
  ask("map", {}, take, complain);
}

/** A place that the server cannot map is refused, with the reason, at the drop. */
export function previewMap(kind, device) {
  const take = (map) => update({ map: { outline: lastSettled?.outline, ...map }, baseline: lastSettled });
  ask("drag", { kind, device: structuredClone(device) }, take, () => {});
}

export function refreshPaths() {
  const device = partOf(state.preview ?? state.draft, state.selection);
  const place = state.probe?.place;
  if (!place || !device?.position) return update({ probe: null });
  const fields = { kind: state.selection.kind, device: structuredClone(device), place_m: place };
  const take = (found) => state.probe?.place === place && update({ probe: { place, ...found } });
  probing(() =>
    call("paths", fields).then(
      (link) => take({ link }),
      (error) => take({ problem: error.message }),
    ),
  );
}
