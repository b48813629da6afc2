/** @import { Control } from './fields.js' */
import { explain, parseDuration } from '../lib/format.js';
import { Problem } from '../lib/http.js';
import { RawJSON } from '../lib/json.js';
import { isEdited } from './fields.js';

/**
 * What a control holds, without the spaces that come along when a name is pasted. A name that really has them is kept,
 * if the form began with it or offered it.
 * @param {Control} control
 */
export function textOf(control) {
  const { value } = control;
  const offered = control instanceof HTMLInputElement && [...control.list?.options ?? []].some(option => option.value === value);
  return 'verbatim' in control.dataset || offered || !isEdited(control) ? value : value.trim();
}

/** What a form held at one moment. Except in `text`, an empty field reads as undefined. */
export class Values {
  #fields;

  /** @param {HTMLFormElement} form */
  constructor(form) {
    const controls = /** @type {NodeListOf<Control>} */ (form.querySelectorAll('[name]:enabled'));
    this.#fields = new Map([...controls].map(control => [control.name, {
      text: textOf(control), edited: isEdited(control), checked: control.matches(':checked'), positive: 'positive' in control.dataset,
    }]));
  }

  /** @param {string} name of a field, or of the object that fields such as `name.part` make up */
  edited = name => [...this.#fields].some(([field, { edited }]) => edited && (field === name || field.startsWith(`${name}.`)));

  /**
   * A merge patch of the edited fields alone, so that someone else's change to another one stands.
   * @param {object} read the form's values, under the names of its fields
   * @returns {Record<string, unknown>}
   */
  patch = (read, prefix = '') => Object.fromEntries(Object.entries(read)
    .filter(([name]) => this.edited(prefix + name))
    .map(([name, value]) => [name, value?.constructor === Object ? this.patch(value, `${prefix}${name}.`) : value ?? null]));

  /** @param {string} name */
  text = name => this.#fields.get(name)?.text ?? '';

  /** @param {string} name */
  optional = name => this.text(name) || undefined;

  /** @param {string} name */
  checked = name => this.#fields.get(name)?.checked ?? false;

  /** @param {string} name */
  json = name => this.#parse(name, text => new RawJSON(text));

  /** @param {string} name */
  time = name => this.#parse(name, text => new Date(text).toISOString());

  /** @param {string} name */
  duration = name => this.#amount(name, parseDuration);

  /** @param {string} name */
  number = name => this.#amount(name, (text) => {
    if (!/^\d+(\.\d+)?$/.test(text)) throw new Error('Give a number in plain digits, such as 1000.');
    return Number(text);
  });

  /**
   * @param {string} field
   * @param {(text: string) => number} parse
   */
  #amount(field, parse) {
    const amount = this.#parse(field, parse);
    if (amount === 0 && this.#fields.get(field)?.positive) throw new Problem('This must be more than 0.', { field });
    if (Number(amount) > Number.MAX_SAFE_INTEGER && this.edited(field)) throw new Problem('This is too large.', { field });
    return amount;
  }

  /**
   * @template T
   * @param {string} field
   * @param {(text: string) => T} parse
   */
  #parse(field, parse) {
    const text = this.text(field);
    try {
      return text.trim() ? parse(text) : undefined;
    } catch (error) {
      throw new Problem(explain(error), { field });
    }
  }
}
