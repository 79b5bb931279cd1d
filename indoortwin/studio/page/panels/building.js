// The panel of the Building mode.

import { materialColour } from "../lib/colours.js";
import {
  button,
  choice,
  heading,
  iconButton,
  note,
  number,
  row,
  section,
  swatch,
  text,
  tick,
} from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { commit, edit, setter } from "../model/edits.js";
import { floorOf, partOf, shownDraft, state, update } from "../model/state.js";
import { deleteSelection } from "../stage/tools.js";
import { accuracy } from "./accuracy.js";
import { filePicker } from "./upload.js";

const spoken = (material) => material.replace("_", " ");

const materials = (chosen, set) =>
  h(
    "div.chips",
    { role: "group", "aria-label": "Material" },
    state.choices.materials.map((name) =>
      button([swatch(materialColour(name)), spoken(name)], () => set(name), { "aria-pressed": name === chosen }),
    ),
  );

const FIELDS = {
  walls: (wall, set) => [
    materials(wall.material, set("material")),
    row(
      number("Thickness, m", wall.thickness_m, set("thickness_m")),
      number("Height, m", wall.height_m, set("height_m"), { placeholder: "to the ceiling" }),
    ),
    wall.loss_db != null && number("Measured loss, dB, in place of the material's", wall.loss_db, set("loss_db")),
  ],
  openings: (opening, set) => [
    row(
      choice("Kind", opening.kind, ["door", "window", "passage"], set("kind")),
      number("Top, m", opening.top_m, set("top_m")),
    ),
    opening.kind !== "passage" &&
      materials(opening.material ?? (opening.kind === "door" ? "wood" : "glass"), set("material")),
    opening.kind === "door" && tick("Stands open", opening.open, set("open")),
  ],
  obstacles: (obstacle, set) => [
    materials(obstacle.material, set("material")),
    number("Height, m", obstacle.height_m, set("height_m")),
  ],
  regions: (region, set) => [
    row(text("Name", region.name, set("name")), number("Priority", region.priority, set("priority"))),
    tick("No device may hang here", region.keep_out, set("keep_out")),
    note("Priority weighs its errors. With 0, nobody needs a position here."),
  ],
};
const TITLES = { walls: "Wall", openings: "Opening", obstacles: "Furniture", regions: "Region" };

const inspector = (which, part) =>
  section(
    which.kind,
    heading(TITLES[which.kind], iconButton("trash", "Delete", deleteSelection)),
    FIELDS[which.kind](part, (name) => setter(which, name)),
  );

function pen() {
  const set = (name) => (value) => update({ pen: { ...state.pen, [name]: value } });
  return section(
    "pen",
    heading("New walls"),
    materials(state.pen.material, set("material")),
    number("Thickness, m", state.pen.thickness_m, set("thickness_m")),
  );
}

function site() {
  const floor = floorOf(state.draft);
  const set = (name) => (value) => edit((draft) => (floorOf(draft)[name] = value));
  const options = state.choices.materials.map((name) => [name, spoken(name)]);
  return section(
    "site",
    heading("Site"),
    row(
      text("Name", state.draft.site.name, (name) => edit((draft) => (draft.site.name = name))),
      floor && number("Ceiling height, m", floor.height_m, set("height_m")),
    ),
    floor &&
      row(
        choice("Flooring", floor.floor_material, options, set("floor_material")),
        choice("Ceiling", floor.ceiling_material, options, set("ceiling_material")),
      ),
  );
}

function underlay(picture) {
  if (!picture) {
    return section(
      "underlay",
      heading("Plan image"),
      note("Draw over a scan or a screenshot."),
      filePicker("Choose a picture", "under"),
    );
  }
  const set = (changes) => commit({ picture: { ...picture, ...changes } });
  const origin = (label, axis) =>
    number(label, picture.origin_m[axis], (value) => set({ origin_m: picture.origin_m.with(axis, value) }));
  return section(
    "underlay",
    heading(
      "Plan image",
      iconButton("trash", "Remove the picture", () => commit({ picture: null })),
    ),
    row(
      number("Width, m", picture.width_m, (width_m) => set({ width_m })),
      origin("Left, m", 0),
      origin("Bottom, m", 1),
    ),
  );
}

const imported = (lines) =>
  section(
    "imported",
    heading(
      "From the upload",
      iconButton("close", "Hide these notes", () => update({ imported: [] })),
    ),
    lines.map((line) => note(line)),
  );

export function buildingPanel() {
  const part = partOf(shownDraft(), state.selection);
  return [
    accuracy(),
    state.tool === "wall" ? pen() : part ? inspector(state.selection, part) : site(),
    underlay(state.picture),
    state.imported.length > 0 && imported(state.imported),
  ];
}
