// Small pieces that many pages share.

/** @import { Child, Handler } from '../lib/dom.js' */
/** @import { IconName } from './icons.js' */
import { h } from '../lib/dom.js';
import { count, explain, oneLine, relative, timestamp } from '../lib/format.js';
import { Problem } from '../lib/http.js';
import { icon } from './icons.js';

/**
 * @param {string} label
 * @param {Handler} onclick
 * @param {{icon?: IconName, style?: 'primary' | 'destroy' | 'danger' | 'small' | 'small danger'}} [options]
 */
export function button(label, onclick, options = {}) {
  return h('button', { type: 'button', class: `button ${options.style ?? ''}`, onclick },
    options.icon && icon(options.icon), label);
}

/**
 * A disabled one stays focusable, so that paging to the end does not lose the keyboard's place.
 * @param {string} label
 * @param {IconName} name
 * @param {Handler} onclick
 */
export function iconButton(label, name, onclick, enabled = true) {
  return h('button', {
    type: 'button', class: 'icon-button', title: label, 'aria-label': label, 'aria-disabled': !enabled,
    onclick: event => enabled && onclick(event),
  }, icon(name));
}

/**
 * @param {string} text
 * @param {string} [tone] a colour class, such as a message state
 */
export const badge = (text, tone = '') => h('span', { class: `badge ${tone}` }, text);

/** @param {string} text */
export const muted = text => h('span', { class: 'muted' }, text);

/**
 * A name that a user chose, kept to one line, and kept from reordering the text around it.
 * @param {string} name
 * @param {string} [href]
 */
export const nameOf = (name, href) => h(href ? 'a' : 'span', { class: 'name', title: name, href }, oneLine(name));

/**
 * @param {string} text
 * @param {string} [whenEmpty]
 */
export const code = (text, whenEmpty = 'empty') => (text ? h('code', { title: text }, oneLine(text)) : muted(whenEmpty));

/** @param {string} time */
export const when = time => h('time', { datetime: time, title: timestamp(time) }, relative(time));

/**
 * A count that fades when it is zero.
 * @param {number} n
 */
export const amount = (n, tone = '') => h('span', { class: n > 0 ? tone : 'muted' }, count(n));

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {...Child} actions
 */
export function pageHeader(title, subtitle, ...actions) {
  return h('header', { class: 'page-header' },
    h('div', {}, h('h1', {}, title), h('p', { class: 'subtitle' }, subtitle)),
    h('div', { class: 'actions' }, ...actions));
}

/**
 * @param {string} title
 * @param {Child} actions
 * @param {...Child} body
 */
export function card(title, actions, ...body) {
  return h('section', { class: 'card', 'aria-label': title },
    h('header', {}, h('h2', {}, title), h('div', { class: 'actions' }, actions)), ...body);
}

/**
 * @param {IconName} name
 * @param {string} title
 * @param {string} text
 * @param {Child} [action]
 */
export function emptyState(name, title, text, action) {
  return h('div', { class: 'empty' },
    h('span', { class: 'emblem' }, icon(name)), h('strong', {}, title), h('p', {}, text), action);
}

/**
 * For a list that may be empty only because of the user's rights.
 * @param {string} things
 * @param {string} [rule] what the list leaves out
 */
export const noneInSight = (things, rule = 'Those that you have no right to are left out.') =>
  emptyState('shield', `No ${things} that you may see`, `${rule} An administrator can grant more.`);

export const loading = () => h('div', { class: 'loading', role: 'status' }, 'Loading…');

/** @param {unknown} error */
export function errorNotice(error, more = '') {
  const link = error instanceof Problem && error.link;
  return h('p', { class: 'notice', role: 'alert' }, icon('alert'),
    h('span', {}, explain(error), more, link && [' ', h('a', { href: link.href }, link.label)]));
}

/**
 * Something that is as it was meant to be, but must not be missed.
 * @param {string} text
 */
export const banner = text => h('p', { class: 'banner', role: 'status' }, icon('pause'), h('span', {}, text));

/**
 * Named values. Those without a value are left out.
 * @param {[string, Child][]} entries
 */
export function facts(entries) {
  return h('dl', { class: 'facts' },
    entries.filter(([, value]) => value).map(([term, value]) => h('div', {}, h('dt', {}, term), h('dd', {}, value))));
}

/**
 * Buttons of which one is pressed.
 * @template {string} Value
 * @param {string} label
 * @param {[Value, Child, string?][]} choices each a value, its content and, if that is no text, a label
 * @param {string} chosen
 * @param {(value: Value) => void} choose
 */
export function segmented(label, choices, chosen, choose) {
  return h('div', { class: 'segmented', role: 'group', 'aria-label': label },
    choices.map(([value, content, title]) => h('button', {
      type: 'button', title, 'aria-label': title, 'aria-pressed': value === chosen, onclick: () => choose(value),
    }, content)));
}

/**
 * A box that the "/" key goes to.
 * @param {string} label
 * @param {string} value
 * @param {(text: string) => void} changed
 */
export function searchBox(label, value, changed) {
  /** @type {HTMLInputElement} */
  const input = h('input', {
    type: 'search', value, placeholder: label, 'aria-label': label, spellcheck: 'false', 'aria-keyshortcuts': '/',
    oninput: () => changed(input.value),
  });
  return h('div', { class: 'search' }, icon('search'), input, h('kbd', { 'aria-hidden': true }, '/'));
}

/**
 * @param {string} summary
 * @param {(() => unknown) | undefined} previous
 * @param {(() => unknown) | undefined} next
 */
export function pager(summary, previous, next, previousLabel = 'Previous page') {
  return h('footer', { class: 'pager' }, h('span', {}, summary),
    iconButton(previousLabel, 'left', () => previous?.(), Boolean(previous)),
    iconButton('Next page', 'right', () => next?.(), Boolean(next)));
}
