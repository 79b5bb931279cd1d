// The one modal dialog. `state.dialog` holds its title and a function that describes its body.

import { iconButton } from "../lib/controls.js";
import { h, patch } from "../lib/dom.js";
import { state, update } from "../model/state.js";

const element = document.getElementById("dialog");

export const showDialog = (title, body, props) => update({ dialog: { title, body, ...props } });
export const closeDialog = () => update({ dialog: null });

/** For a button: the dialog waits while `action` runs, and stays open to show its error. */
export const attempt = (action) => async (event) => {
  event?.preventDefault();
  const dialog = state.dialog;
  if (dialog.busy) return;
  Object.assign(dialog, { busy: true, error: null });
  update();
  try {
    await action(event);
  } catch (error) {
    dialog.error = error.message;
  }
  dialog.busy = false;
  update();
};

export const buttons = (...children) => h("div.buttons", {}, children);
export const submit = (label, props) => h("button.primary", { type: "submit", ...props }, label);
export const form = (action, ...children) => h("form", { onsubmit: attempt(action) }, children);

export function drawDialog() {
  if (!state.dialog) {
    element.close();
    return patch(element);
  }
  const { title, body, wide, busy, error } = state.dialog;
  element.classList.toggle("wide", Boolean(wide));
  patch(
    element,
    h("div.heading", {}, h("h2", { id: "dialog-title" }, title), iconButton("close", "Close", closeDialog)),
    h("div.body", { key: title, "aria-busy": Boolean(busy) }, body()),
    error && h("p.error", { role: "alert" }, error),
  );
  if (!element.open) element.showModal();
}

element.oncancel = closeDialog;
