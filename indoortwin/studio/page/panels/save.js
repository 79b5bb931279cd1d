// The dialog that saves the site and the scenario.

import { call } from "../lib/api.js";
import { button, note, text } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { settled } from "../model/edits.js";
import { state, tell, update } from "../model/state.js";
import { buttons, closeDialog, form, showDialog, submit } from "./dialog.js";

/** As one word for a POSIX shell, and never an option. */
function quoted(name) {
  const path = name.replace(/^-/, "./-");
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

async function save(names, overwrite) {
  await settled();
  const answer = await call("save", { revision: state.document.revision, ...names, overwrite });
  if (answer.existing) return askToReplace(names, answer.existing);
  const { site, scenario } = answer.written;
  const command = scenario
    ? `indoortwin run ${quoted(scenario)} --out results`
    : `indoortwin plan ${quoted(site)} --out plan`;
  update({ document: answer, draft: answer.draft });
  tell([`Saved ${Object.values(answer.written).join(" and ")}. To run it:`, h("code", {}, command)]);
  closeDialog();
}

function askToReplace(names, existing) {
  showDialog("Replace existing files?", () =>
    form(
      () => save(names, existing),
      h(
        "ul.files",
        {},
        existing.map((name) => h("li", {}, name)),
      ),
      note("What they hold now will be lost, comments too."),
      buttons(
        button("Choose other names", () => askForNames(names)),
        submit("Replace", { class: "danger" }),
      ),
    ),
  );
}

function askForNames(names) {
  const set = (kind) => (name) => (names[kind] = name);
  showDialog("Save", () =>
    form(
      () => save(names, []),
      text("Site: the building and its devices", names.site, set("site"), { autofocus: true }),
      text("Scenario: the walk and its estimators", names.scenario, set("scenario")),
      note("Leave a name empty to skip that file. A scenario saved alone holds its site."),
      h("p.note.path", {}, state.choices.folder),
      buttons(submit("Save")),
    ),
  );
}

export const showSave = () => askForNames({ ...state.document.files });
