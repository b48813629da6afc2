// Brief word of how an action went.

import { h } from '../lib/dom.js';
import { explain } from '../lib/format.js';
import { icon } from './icons.js';
import { iconButton } from './parts.js';

const SHOWN_MS = 6000;

export const toasts = h('div', { class: 'toasts', role: 'status' });

/** @param {string} text */
export function toast(text) {
  const element = h('p', { class: 'toast' }, icon('check'), h('span', {}, text));
  toasts.append(element);
  setTimeout(() => element.remove(), SHOWN_MS);
}

/**
 * It stays until it is dismissed, since the user may have looked away.
 * @param {string} what was tried
 * @param {unknown} error
 */
export function toastFailure(what, error) {
  /** @type {HTMLElement} */
  const element = h('p', { class: 'toast alert' }, icon('alert'), h('span', {}, h('b', {}, `Failed: ${what}`), explain(error)),
    iconButton('Dismiss', 'close', () => element.remove()));
  toasts.append(element);
}
