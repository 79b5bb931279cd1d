// The panel of the Devices mode.

import { heading, iconButton, number, row, section, text, tick } from "../lib/controls.js";
import { between, bounds, distance, rounded } from "../lib/geometry.js";
import { edit, setter } from "../model/edits.js";
import { floorOf, partOf, shownDraft, state } from "../model/state.js";
import { deleteSelection } from "../stage/tools.js";
import { accuracy } from "./accuracy.js";
import { comparison, optimiser } from "./optimise.js";
import { pathsSection } from "./paths.js";

const AIM_AHEAD_M = 2;
const AIM_HEIGHT_M = 1.2;

/** A little way towards the middle of the floor, from where the user drags it on. */
function firstAim({ position }) {
  const middle = between(...bounds(state.map?.outline?.flat() ?? [position]), 0.5);
  const gap = distance(position, middle);
  const place = gap > 0.1 ? between(position, middle, AIM_AHEAD_M / gap) : [position[0] + AIM_AHEAD_M, position[1]];
  return rounded([...place, (floorOf(state.draft)?.elevation_m ?? 0) + AIM_HEIGHT_M], 0.01);
}

const anchorFields = (anchor, set) => [
  row(
    number("Plays at, s", anchor.offset_s, set("offset_s")),
    anchor.aim && number("Beam, degrees", anchor.beam_deg, set("beam_deg")),
  ),
  tick("Aimed: drag its handle to turn it", Boolean(anchor.aim), (aimed) =>
    set("aim")(aimed ? firstAim(anchor) : null),
  ),
];

const apFields = (ap, set) =>
  row(
    text("SSID", ap.ssid, (ssid) => set("ssid")(ssid || null)),
    text("MAC", ap.mac, (mac) => set("mac")(mac || null)),
  );

function inspector(which, device) {
  const set = (name) => setter(which, name);
  const coordinate = (label, axis) =>
    number(label, device.position[axis], (value) => edit((draft) => (partOf(draft, which).position[axis] = value)));
  const isAnchor = which.kind === "anchors";
  return section(
    "device",
    heading(isAnchor ? "Anchor" : "Access point", iconButton("trash", "Delete", deleteSelection)),
    row(text("Name", device.id, set("id")), ["x, m", "y, m", "z, m"].map(coordinate)),
    (isAnchor ? anchorFields : apFields)(device, set),
  );
}

export function devicesPanel() {
  const device = partOf(shownDraft(), state.selection);
  if (device && state.probe) return [accuracy(), pathsSection(state.probe, device)];
  return [
    accuracy(),
    device && inspector(state.selection, device),
    state.compare ? comparison(state.compare) : optimiser(),
  ];
}
