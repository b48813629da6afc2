// The fields of forms. Each is named as the API names it, so that its errors land beside the field at fault.

/** @import { Attributes, Child } from '../lib/dom.js' */
import { h, render } from '../lib/dom.js';
import { duration } from '../lib/format.js';
import { latest } from '../lib/live.js';

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
/**
 * The control's attributes, and a line to show under it. `data-positive` refuses 0, and `data-verbatim` keeps spaces.
 * @typedef {Attributes & {hint?: string}} FieldOptions
 */

/** @type {WeakMap<Control, string | boolean>} what each control held before the user touched it */
const initial = new WeakMap();

let lastId = 0;
const newId = () => `field-${++lastId}`;

/** @param {Control} control */
const stateOf = control => (control instanceof HTMLInputElement && control.type === 'checkbox' ? control.checked : control.value);

/** @param {Control} control */
export const isEdited = control => stateOf(control) !== initial.get(control);

/** @param {Element} field */
export const controlIn = field => /** @type {Control} */ (field.querySelector('input, select, textarea'));

/**
 * Gives a field another value to start from, and keeps what the user has typed there.
 * @param {Element} field
 * @param {string} value
 */
export function prefill(field, value) {
  const control = controlIn(field);
  if (!isEdited(control)) control.value = value;
  initial.set(control, value);
}

/**
 * A hidden field is not read.
 * @param {HTMLElement} field
 * @param {boolean} shown
 */
export function showField(field, shown) {
  field.hidden = controlIn(field).disabled = !shown;
}

/**
 * @param {string} label
 * @param {Control} control
 * @param {string} [hint]
 */
function labelled(label, control, hint) {
  control.id = newId();
  initial.set(control, stateOf(control));
  const hintId = newId();
  if (hint) control.setAttribute('aria-describedby', hintId);
  return h('div', { class: control.matches('[type=checkbox]') ? 'field checkbox' : 'field' },
    h('label', { for: control.id }, label), control, hint && h('small', { id: hintId }, hint));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {FieldOptions} [options]
 */
export function textField(name, label, { hint, ...attributes } = {}) {
  const input = h('input', { name, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...attributes });
  return labelled(label, input, hint);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {number | undefined} value
 * @param {FieldOptions} [options]
 */
export const numberField = (name, label, value, options) => textField(name, label, { value, inputmode: 'decimal', ...options });

/**
 * @param {string} name
 * @param {string} label
 * @param {number | undefined} ms
 * @param {FieldOptions} [options]
 */
export const durationField = (name, label, ms, options) =>
  textField(name, label, { value: ms === undefined ? '' : duration(ms), 'data-duration': true, ...options });

/**
 * A date and time in the viewer's zone.
 * @param {string} name
 * @param {string} label
 * @param {FieldOptions} [options]
 */
export const timeField = (name, label, options) =>
  textField(name, label, { type: 'datetime-local', step: 1, max: '9999-12-31T23:59:59', ...options });

/**
 * A time as a `timeField` holds it, or '' if it is none.
 * @param {string} time
 */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19) ?? '';
}

/**
 * @param {string} name
 * @param {string} label
 * @param {'current' | 'new'} which
 * @param {FieldOptions} [options]
 */
export const passwordField = (name, label, which, options) =>
  textField(name, label, { type: 'password', autocomplete: `${which}-password`, 'data-verbatim': true, ...options });

/**
 * A text field that offers the names which begin with what was typed.
 * @param {string} name
 * @param {string} label
 * @param {(prefix: string) => Promise<string[]>} lookUp
 * @param {FieldOptions} [options]
 */
export function nameField(name, label, lookUp, options = {}) {
  const list = h('datalist', { id: newId() });
  let prefix = '';
  /** @param {string[]} names */
  const offer = names => render(list, names.map(value => h('option', { value })));
  const refresh = latest(() => lookUp(prefix), offer, () => offer([]));
  /** @param {Event} event */
  const typed = (event) => {
    prefix = /** @type {HTMLInputElement} */ (event.target).value;
    refresh();
  };
  const field = textField(name, label, { list: list.id, onfocus: typed, oninput: typed, ...options });
  field.append(list);
  return field;
}

/**
 * @param {string} name
 * @param {string} label
 * @param {FieldOptions & {value?: string}} [options]
 */
export function textArea(name, label, { hint, value, ...attributes } = {}) {
  return labelled(label, h('textarea', { name, rows: 2, spellcheck: 'false', 'data-verbatim': true, ...attributes }, value), hint);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string>} choices labels by value
 * @param {FieldOptions} [options]
 */
export function selectField(name, label, choices, { hint, value: chosen, ...attributes } = {}) {
  const options = Object.entries(choices).map(([value, text]) => h('option', { value, selected: value === chosen }, text));
  return labelled(label, h('select', { name, ...attributes }, options), hint);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {FieldOptions} [options]
 */
export const checkbox = (name, label, options) => textField(name, label, { type: 'checkbox', ...options });

/** @param {...Child} fields */
export const fieldRow = (...fields) => h('div', { class: 'field-row' }, ...fields);

/**
 * Fields that are folded away until wanted.
 * @param {string} title
 * @param {...Child} fields
 */
export const moreFields = (title, ...fields) =>
  h('details', { class: 'more' }, h('summary', {}, title), h('div', { class: 'fields' }, ...fields));
