// The controls that rows are built from. Each is given its value, and calls back only when the reader edits it.
import { Digits, stringify, tryParse } from "./json.js";

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const box = (className, ...children) => element("div", { className }, ...children);
const icon = (name) => document.getElementById(`icon-${name}`).content.cloneNode(true);

let lastId = 0;

export function labelled(label, control, help) {
  control.id = `control-${++lastId}`;
  const note = help && element("p", { className: "help", id: `${control.id}-help` }, help);
  if (note) control.setAttribute("aria-describedby", note.id);
  return box("field", element("label", { htmlFor: control.id }, label), control, note);
}

/** How a value is written in a text box. `read` gives undefined for text that is no such value. */
export const TEXT = { show: (value) => (typeof value === "string" ? value : stringify(value, null)), read: (text) => text };
export const JSON_VALUE = { show: (value) => stringify(value, null), read: tryParse, advice: "Enter JSON, such as \"text\", 5 or [1, 2]." };
export const NUMBER = {
  show: TEXT.show,
  read: (text) => [tryParse(text)].find((value) => value instanceof Digits),
  advice: "Enter a number, such as 5 or 0.25.",
};
const BOOLEAN = { show: TEXT.show, read: (text) => ({ true: true, false: false })[text.trim()], advice: "Enter true or false." };
export const spellingOf = (type) => ({ string: TEXT, integer: NUMBER, number: NUMBER, boolean: BOOLEAN })[type] ?? JSON_VALUE;

export const linesOf = (spelling) => ({
  show: (values) => values.map(spelling.show).join("\n"),
  read(text) {
    const values = text.split("\n").filter((line) => line.trim()).map(spelling.read);
    return values.includes(undefined) ? undefined : values;
  },
  advice: `On each line: ${spelling.advice}`,
});

/** Whether writing the value in a box and reading it again gives it back. */
export function canSpell(spelling, value) {
  const again = spelling.read(spelling.show(value));
  return again !== undefined && stringify(again) === stringify(value);
}

/** An empty box is undefined. */
export function textBox(value, changed, { spelling = TEXT, tag = "input", ...properties } = {}) {
  const control = element(tag, { spellcheck: false, autocomplete: "off", ...properties });
  control.value = value === undefined ? "" : spelling.show(value);
  control.oninput = () => {
    const typed = control.value ? spelling.read(control.value) : undefined;
    const unreadable = control.value !== "" && typed === undefined;
    complain(control, unreadable ? spelling.advice : "");
    if (!unreadable) changed(typed);
  };
  return control;
}

export function complain(control, message) {
  control.setCustomValidity(message);
  control.ariaInvalid = message ? "true" : null;
  control.title = message;
}

/** `options` are pairs of a value and its label. */
export function choice(value, options, changed, properties = {}) {
  const control = element("select", properties, options.map(([, label]) => new Option(label)));
  control.selectedIndex = Math.max(0, options.findIndex(([option]) => option === value));
  control.oninput = () => changed(options[control.selectedIndex][0]);
  return control;
}

export function tick(label, checked, changed) {
  const control = element("input", { type: "checkbox", checked, oninput: () => changed(control.checked) });
  return element("label", { className: "tick" }, control, label);
}

export const addButton = (label, onclick) =>
  element("button", { type: "button", className: "button small add", onclick }, icon("plus"), label);

export const removeButton = (ariaLabel, onclick) =>
  element("button", { type: "button", className: "button quiet square remove", ariaLabel, title: ariaLabel, onclick }, icon("x"));

/** Its content is built when it first opens, so that a huge schema opens at once. */
export function disclosure(label, build, open = false) {
  const body = box("more-body");
  const made = element("details", { className: "more", open }, element("summary", {}, icon("chevron-right"), label), body);
  const fill = () => made.open && !body.hasChildNodes() && body.append(...build().filter(Boolean));
  made.ontoggle = fill;
  fill();
  return made;
}

/** Changes a form's field as typing would, so that all that watches the form hears of it. */
export function write(field, text) {
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

export function reveal(control) {
  for (let part = control; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
    if (part.matches("[role=tabpanel][hidden]")) document.querySelector(`[aria-controls="${part.id}"]`).click();
  }
}
