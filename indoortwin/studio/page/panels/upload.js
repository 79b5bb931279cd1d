// Uploading a drawing or a picture.

import { upload } from "../lib/api.js";
import { button, choice, note, number } from "../lib/controls.js";
import { load } from "../model/documents.js";
import { accept, historyWithNow, settled } from "../model/edits.js";
import { state, update } from "../model/state.js";
import { chooseMode } from "../stage/tools.js";
import { buttons, closeDialog, form, showDialog, submit } from "./dialog.js";

const UNITS = [["", "Work them out"], "m", "cm", "mm", "ft", "in"];
const USES = [
  ["find", "Find its walls"],
  ["trace", "Trace it on an empty floor"],
  ["under", "Put it under the open site"],
];

export function showUpload(file, use = "find") {
  const { pictures, upload_bytes } = state.choices;
  const fields = { use };
  const set = (name) => (value) => update(void (fields[name] = value));
  const send = async () => {
    if (file.size > upload_bytes) throw new Error(`${file.name}: over the limit of ${upload_bytes / 1e6} MB`);
    await settled();
    const document = await upload(file, Object.fromEntries(Object.entries(fields).filter(([, value]) => value)));
    if (document.source === state.document.source) accept(document, historyWithNow());
    else load(document);
    chooseMode("building");
    closeDialog();
  };
  const isPicture = pictures.some((suffix) => file.name.toLowerCase().endsWith(suffix));
  showDialog(`Upload ${file.name}`, () =>
    form(
      send,
      isPicture
        ? [
            number("Width of the whole picture, m", fields.width_m, set("width_m"), { autofocus: true }),
            choice("Use", fields.use, USES, set("use")),
          ]
        : choice("Units", fields.units, UNITS, set("units")),
      note("The site that is open keeps its unsaved work, under Open."),
      buttons(submit("Upload")),
    ),
  );
}

export function filePicker(label, use) {
  const pick = () => {
    const input = Object.assign(document.createElement("input"), {
      type: "file",
      accept: use ? state.choices.pictures.join() : "",
    });
    input.onchange = () => input.files.length && showUpload(input.files[0], use);
    input.click();
  };
  return button(label, pick, { disabled: Boolean(state.job) });
}
