// The dialog that downloads a report.

import { note } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { startJob } from "../model/jobs.js";
import { state } from "../model/state.js";
import { closeDialog, showDialog } from "./dialog.js";
import { entry } from "./open.js";

const download = (of) => () => {
  closeDialog();
  startJob("report", { of });
};

export function showReport() {
  const hasWalk = state.playback?.has_report;
  showDialog("Download a report", () => [
    h(
      "ul",
      {},
      entry("Layout", "The maps and the devices, checked by simulated walks.", download("layout")),
      hasWalk && entry("Walk", "Tracks, errors and statistics of the walk on show.", download("walk")),
    ),
    !hasWalk && note("For a report on a walk, simulate one first, or play a capture that has truth."),
  ]);
}
