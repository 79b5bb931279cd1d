// The dialogs that play a capture and record one.

import { call } from "../lib/api.js";
import { choice, note, text, tick } from "../lib/controls.js";
import { settled } from "../model/edits.js";
import { followJob } from "../model/jobs.js";
import { complain, update } from "../model/state.js";
import { buttons, closeDialog, form, showDialog, submit } from "./dialog.js";
import { entry, group } from "./open.js";

async function begin(kind, fields) {
  await settled();
  const about = await call(kind, fields);
  closeDialog();
  update({ message: null });
  followJob(about);
}

export function showCaptures() {
  const entries = (kind, names) => names.map((name) => entry(name, "", () => begin(kind, { name })));
  const body = ({ live, captures, logs }) => [
    group("Being recorded: watch live", entries("watch", live)),
    group("Captures", entries("play", captures), "This folder has none. Record one, or run indoortwin simulate."),
    group("Logs, tables and audio, to locate in the open site", entries("play", logs)),
  ];
  call("files").then((files) => showDialog("Play a capture", () => body(files)), complain);
}

function recordForm(ports) {
  const stamp = new Date().toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
  const fields = { name: `capture-${stamp}`, port: ports[0] ?? null, microphone: false };
  const set = (name) => (value) => (fields[name] = value);
  return () =>
    form(
      () => begin("record", { ...fields, port: fields.port || null }),
      text("New folder", fields.name, set("name")),
      choice("ESP32", fields.port, [...ports, ["", "none"]], set("port")),
      !ports.length && note("No serial port was found. Plug a board in, or start the studio with --board."),
      tick("This computer's microphone", fields.microphone, set("microphone")),
      buttons(submit("Start recording")),
    );
}

export const showRecord = () => call("ports").then((ports) => showDialog("Record", recordForm(ports)), complain);
