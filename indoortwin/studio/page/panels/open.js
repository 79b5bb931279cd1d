// The dialog that opens a file, a bundled scenario or unsaved work.

import { call } from "../lib/api.js";
import { button, iconButton, note } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { load, open } from "../model/documents.js";
import { settled } from "../model/edits.js";
import { complain, state } from "../model/state.js";
import { attempt, buttons, closeDialog, form, showDialog, submit } from "./dialog.js";
import { filePicker } from "./upload.js";

const nameOf = (source) => source.replace(/^\w+:/, "");

export const entry = (name, about, action, ...more) =>
  h("li", {}, button([h("b", {}, name), about && h("span", {}, about)], attempt(action), { class: "entry" }), more);

export const group = (title, entries, empty) =>
  (entries.length > 0 || empty) && [h("h3", {}, title), entries.length ? h("ul", {}, entries) : note(empty)];

const opener = (source) => () => open(source).then(closeDialog);

function askToDiscard(source) {
  const discard = async () => {
    const wasOpen = source === state.document.source;
    const document = await call("discard", { source });
    if (wasOpen) load(document);
    await showOpen();
  };
  showDialog("Discard unsaved work?", () =>
    form(
      discard,
      h("p", {}, `The changes to ${nameOf(source)} will be lost.`),
      buttons(button("Keep them", showOpen), submit("Discard")),
    ),
  );
}

function body({ documents, unsaved }) {
  const discardButton = (source) =>
    iconButton("trash", `Discard the changes to ${nameOf(source)}`, () => askToDiscard(source));
  const names = Array.from({ length: unsaved.length + 1 }, (_, index) => `new:untitled${index ? `-${index + 1}` : ""}`);
  const fresh = names.find((source) => !unsaved.includes(source));
  return h(
    "div.columns",
    {},
    h(
      "div",
      {},
      h("h3", {}, "Start"),
      h("div.row", {}, filePicker("Upload a drawing"), button("New room", attempt(opener(fresh)))),
      note(
        `DXF, IFC, GeoJSON, OpenIntent, a mesh, a picture, a CSV of devices or YAML, up to ${state.choices.upload_bytes / 1e6} MB.`,
      ),
      group(
        "Unsaved work",
        unsaved.map((source) => entry(nameOf(source), "", opener(source), discardButton(source))),
      ),
      group(
        "In this folder",
        documents.map((name) => entry(name, "", opener(`file:${name}`))),
        "No sites or scenarios yet.",
      ),
      h("p.note.path", {}, state.choices.folder),
    ),
    h(
      "div",
      {},
      group(
        "Bundled",
        Object.entries(state.choices.bundled).map(([name, about]) => entry(name, about, opener(`bundled:${name}`))),
      ),
    ),
  );
}

export async function showOpen() {
  if (state.job) return;
  await settled();
  await call("files").then((files) => showDialog("Open", () => body(files), { wide: true }), complain);
}
