// Tells in a dialog what its action would do, and keeps that true for as long as the dialog is open.

/** @import { Values } from './values.js' */
import { h, render } from '../lib/dom.js';
import { Problem } from '../lib/http.js';
import { poll } from '../lib/live.js';

const TYPING_PAUSE_MS = 200;

/** @typedef {{lines: (string | false)[], count?: number}} Forecast */
/** @typedef {(values: Values, signal: AbortSignal) => Promise<Forecast>} Predict it must change nothing */

export class Forecaster {
  element = h('div', { class: 'forecast', role: 'status' }, h('p', { class: 'muted' }, 'Checking what this would do…'));
  #predict;
  #closed;
  #round = new AbortController();
  /** @type {Forecast | undefined} */
  #shown;
  #warned = false;

  /**
   * @param {Predict} predict
   * @param {AbortSignal} closed
   */
  constructor(predict, closed) {
    this.#predict = predict;
    this.#closed = closed;
  }

  /**
   * @param {() => Values} values
   * @param {(error: unknown) => string} explain
   * @param {boolean} [edited] whether the user has just changed a field
   */
  follow(values, explain, edited = false) {
    this.#round.abort();
    this.#round = new AbortController();
    this.#warned &&= !edited;
    const signal = AbortSignal.any([this.#closed, this.#round.signal]);
    this.element.ariaBusy = 'true';
    setTimeout(poll, edited ? TYPING_PAUSE_MS : 0, signal, async () => {
      const forecast = await this.#predict(values(), signal);
      if (!signal.aborted) this.#show(forecast);
    }, (/** @type {unknown} */ error) => {
      this.element.ariaBusy = null;
      if (!error) return;
      this.#shown = undefined;
      render(this.element, h('p', { class: 'muted' }, explain(error)));
    });
  }

  /**
   * Returns the forecast that the user has agreed to, or throws if it no longer holds. It throws only once for that,
   * since the counts of a busy queue never stand still.
   * @param {Values} values
   */
  async agreed(values) {
    this.#round.abort();
    const seen = this.#shown;
    if (seen && this.#warned) return seen;
    const fresh = await this.#predict(values, this.#closed);
    if (seen && String(seen.lines) === String(fresh.lines)) return seen;
    this.#show(fresh);
    this.#warned = true;
    throw new Problem('Nothing was done yet, because what it would do has changed. Read it again, and then confirm.');
  }

  /** @param {Forecast} forecast */
  #show(forecast) {
    this.#shown = forecast;
    render(this.element, forecast.lines.map(line => line && h('p', {}, line)));
  }
}
