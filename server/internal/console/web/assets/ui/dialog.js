// Modal dialogs. The browser's own keeps focus inside, closes on Escape and gives focus back.

/** @import { Child } from '../lib/dom.js' */
/** @import { Forecast, Predict } from './forecast.js' */
import { h } from '../lib/dom.js';
import { announceChange } from '../lib/live.js';
import { Forecaster } from './forecast.js';
import { form, inFormsWords } from './form.js';
import { button } from './parts.js';
import { toast, toastFailure } from './toast.js';
import { Values } from './values.js';

/**
 * @param {string} label
 * @param {string} className
 * @param {...Child} content
 */
export function openDialog(label, className, ...content) {
  const dialog = h('dialog', { class: className, 'aria-label': label }, ...content);
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

/**
 * @typedef {object} Action
 * @property {string} title
 * @property {string} [text]
 * @property {Child} [fields]
 * @property {string} verb
 * @property {Predict} [forecast] for whatever depends on the broker's state, such as a count
 * @property {(values: Values, agreed?: Forecast) => Promise<Outcome>} run makes the change
 */
/** @typedef {string | {text: string, goTo: string} | undefined} Outcome what to tell the user, or nothing to stay in the dialog */

/**
 * Asks for the details of a change, and makes it.
 * @param {Action} action
 */
export const ask = action => openAction(action, 'primary');

/**
 * Asks before destroying something. Enter alone never confirms it.
 * @param {Action} action
 */
export const askToDestroy = action => openAction(action, 'destroy');

/**
 * A second question, for a loss that shows only once an action is under way.
 * @param {string} title
 * @param {string[]} lines
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmLoss(title, lines, verb) {
  const dialog = openDialog(title, 'narrow', heading(title),
    h('div', { class: 'fields' }, h('div', { class: 'forecast' }, lines.map(line => h('p', {}, line)))),
    h('footer', {}, button('Cancel', () => dialog.close()), button(verb, () => dialog.close('yes'), { style: 'destroy' })));
  return new Promise(resolve => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes')));
}

/**
 * Makes a change that needs no question.
 * @param {string} what
 * @param {() => Promise<string>} run
 */
export async function perform(what, run) {
  await run().then(toast, error => toastFailure(what, error));
  announceChange();
}

/**
 * @param {string} title
 * @param {string} [text]
 */
const heading = (title, text) => h('header', {}, h('h2', {}, title), text && h('p', {}, text));

/**
 * @param {Action} action
 * @param {'primary' | 'destroy'} style
 */
function openAction({ title, text, fields, verb, forecast, run }, style) {
  const closed = new AbortController();
  const forecaster = forecast && new Forecaster(forecast, closed.signal);
  const cancel = button('Cancel', () => dialog.close());
  const buttons = [cancel, h('button', { type: 'submit', class: `button ${style}` }, verb)];
  const body = form([fields, forecaster?.element].flat(), buttons, submit);
  const dialog = openDialog(title, fields && style === 'primary' ? '' : 'narrow', heading(title, text), body);
  const follow = (edited = false) => forecaster?.follow(() => new Values(body), error => inFormsWords(body, error).message, edited);
  dialog.addEventListener('close', () => closed.abort());
  body.addEventListener('input', () => follow(true));
  follow();
  if (style === 'destroy' && !dialog.querySelector(':required')) cancel.focus();

  /** @param {Values} values */
  async function submit(values) {
    try {
      const agreed = await forecaster?.agreed(values).finally(() => dialog.open || toast('Cancelled before anything was changed.'));
      if (dialog.open) finish(await send(values, agreed));
    } finally {
      if (dialog.open) follow();
    }
  }

  /**
   * A request that has been sent cannot be called back, so its outcome is told even if the dialog has gone.
   * @param {Values} values
   * @param {Forecast} [agreed]
   */
  async function send(values, agreed) {
    cancel.textContent = 'Close';
    try {
      return await run(values, agreed);
    } catch (error) {
      if (!dialog.open) toastFailure(title.replace(/\?$/, ''), inFormsWords(body, error));
      throw error;
    } finally {
      cancel.textContent = 'Cancel';
    }
  }

  /** @param {Outcome} outcome */
  function finish(outcome) {
    if (!outcome) return;
    if (typeof outcome === 'object' && dialog.open) location.hash = outcome.goTo;
    dialog.close();
    toast(typeof outcome === 'object' ? outcome.text : outcome);
    announceChange();
  }
}
