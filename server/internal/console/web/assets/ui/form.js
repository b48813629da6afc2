// Sends a form, and shows a refusal in the form's own words.

/** @import { Child } from '../lib/dom.js' */
/** @import { Control } from './fields.js' */
import { h } from '../lib/dom.js';
import { count, duration, explain } from '../lib/format.js';
import { Problem } from '../lib/http.js';
import { errorNotice } from './parts.js';
import { Values } from './values.js';

/**
 * A form that stays as it was filled in, with the reason, when `submit` throws.
 * @param {Child} fields
 * @param {Child} buttons
 * @param {(values: Values) => Promise<unknown>} submit
 */
export function form(fields, buttons, submit) {
  const general = h('div', { class: 'form-error' });
  const element = h('form', { onsubmit }, h('div', { class: 'fields' }, fields), general, h('footer', {}, buttons));

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    for (const old of element.querySelectorAll('.notice')) old.remove();
    for (const control of element.elements) control.ariaInvalid = null;
    try {
      await submit(new Values(element));
    } catch (error) {
      showError(error);
    }
    element.ariaBusy = null;
  }

  /** @param {unknown} error */
  function showError(error) {
    const problem = inFormsWords(element, error);
    const control = controlNamed(element, problem.field);
    if (!control) {
      general.append(errorNotice(problem));
      return general.scrollIntoView({ block: 'center' });
    }
    control.ariaInvalid = 'true';
    control.closest('details')?.setAttribute('open', '');
    control.parentElement?.append(errorNotice(problem));
    control.focus();
  }

  return element;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} [field] as the API names it
 */
function controlNamed(form, field = '') {
  const found = form.elements.namedItem(field.replace(/^message\.|_base64$/g, ''));
  return found instanceof HTMLElement && found.matches(':enabled') ? /** @type {Control} */ (found) : undefined;
}

/**
 * Puts labels in place of the API's names for fields, and gives a range in the units that the field takes.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function inFormsWords(form, error) {
  if (!(error instanceof Problem)) return new Problem(explain(error));
  if (error.code !== 'invalid_request') return error;
  /** @param {string} [field] */
  const labelOf = field => controlNamed(form, field)?.labels?.[0].textContent;
  const control = controlNamed(form, error.field);
  const [low, high] = /must be from (\d+) to (\d+)\.$/.exec(error.message)?.slice(1).map(Number) ?? [];
  if (control && high) {
    const show = 'duration' in control.dataset ? duration : count;
    const range = Number.isSafeInteger(high) ? `from ${show(low)} to ${show(high)}` : `at least ${show(low)}`;
    return new Problem(`“${labelOf(error.field)}” must be ${range}.`, error);
  }
  // What is in quotes is the user's own text. A plain word is a field's name only where it begins the sentence.
  const detail = error.message.replace(/^In message: /, '').replace(/"(?:[^"\\]|\\.)*"|\w+(?:\.\w+)*/g, (word, at) => {
    const label = (at === 0 || word.includes('_')) && labelOf(word);
    return label ? `“${label}”` : word;
  });
  return new Problem(detail, error);
}
