// The pieces that panels and dialogs are made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export const metres = (value) => (value == null ? "–" : `${value.toFixed(value < 0.1 ? 3 : value < 10 ? 2 : 1)} m`);
export const signed = (value) => `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)} m`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);

export const button = (label, onclick, props) => h("button", { type: "button", onclick, ...props }, label);

export const iconButton = (name, label, onclick, props) =>
  button(icon(name), onclick, { class: "quiet square", title: label, "aria-label": label, ...props });

export const heading = (title, ...actions) => h("div.heading", {}, h("h2", {}, title), actions);
export const section = (key, ...children) => h("section", { key }, children);
export const row = (...children) => h("div.row", {}, children);
export const note = (...text) => h("p.note", {}, text);

const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

export const text = (label, value, set, props) =>
  field(
    label,
    h("input", { type: "text", spellcheck: "false", value, onchange: (event) => set(event.target.value), ...props }),
  );

/** A decimal comma will do. An empty field gives null, and what is no number is passed on to be refused. */
export function number(label, value, set, props) {
  const read = (typed) => (typed === "" ? null : Number.isFinite(+typed) ? +typed : typed);
  return text(label, value, (typed) => set(read(typed.trim().replace(",", "."))), { inputmode: "decimal", ...props });
}

const pairs = (options) => options.map((each) => (Array.isArray(each) ? each : [each, each]));

/** Each option is a value, or [value, label]. */
export const select = (label, value, options, set) =>
  h(
    "select",
    { value, "aria-label": label, onchange: (event) => set(event.target.value) },
    pairs(options).map(([each, name]) => h("option", { value: each }, name)),
  );

export const choice = (label, ...rest) => field(label, select(label, ...rest));

export const tick = (label, checked, set, props) =>
  h(
    "label.tick",
    {},
    h("input", { type: "checkbox", checked, onchange: (event) => set(event.target.checked), ...props }),
    label,
  );

export const segmented = (value, options, set) =>
  h(
    "div.segmented",
    {},
    pairs(options).map(([each, name]) => button(name, () => set(each), { "aria-pressed": each === value })),
  );

export const swatch = (colour) => h("i.swatch", { style: { background: colour } });

export const table = (label, head, rows) =>
  h(
    "table",
    { "aria-label": label },
    head &&
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          head.map((cell) => h("th", {}, cell)),
        ),
      ),
    h(
      "tbody",
      {},
      rows.map((cells) =>
        h(
          "tr",
          {},
          cells.map((cell) => h("td", {}, cell)),
        ),
      ),
    ),
  );
