// Searches and pages through a queue's messages without taking them, and acts on those that are ticked. It holds still
// while they are read: only a change made in the console, or the Refresh button, replaces them.

/** @import { Counts, Queue } from 'warren-api' */
/** @import { Message, Search } from '../lib/api.js' */
/** @import { VhostPage } from '../pages.js' */
import { messageActions } from '../actions/messages.js';
import { h, render } from '../lib/dom.js';
import { compact, count } from '../lib/format.js';
import { hasCode } from '../lib/http.js';
import { onChange } from '../lib/live.js';
import { findMessages } from '../lib/messages.js';
import { rememberInAddress } from '../lib/routes.js';
import { LABELS } from './charts.js';
import { SEARCH_FIELDS, searchForm } from './message-search.js';
import { messageRow } from './message.js';
import { button, emptyState, errorNotice, iconButton, loading, pager, segmented } from './parts.js';

const PAGE_SIZE = 20;

/** @typedef {{cursor?: string, before: number}} Start where a page begins, and how many messages come before it */
/** @typedef {{items: Message[], next?: string}} Found */
/** @typedef {{queue: Queue, states: (keyof Counts | 'any')[]}} Source */

/**
 * Why a queue's messages are not for this user, if they are not.
 * @param {VhostPage} page
 * @param {Queue} queue
 */
export function refusalOf({ may }, { name, exclusive }) {
  if (!may.read(name)) return 'You lack the read right to this queue.';
  return exclusive ? 'This queue is exclusive, so only its own channel can read it.' : undefined;
}

export class MessageBrowser {
  #page;
  /** @type {Source | undefined} */
  #source;
  /** The state that the user chose, if any. */
  #chosenState;
  /** @type {Search} */
  #search;
  /** @type {Start[]} the pages after the first, up to the one shown */
  #trail;
  /** @type {Found | undefined} undefined while it is being read, and if that failed */
  #found;
  /** @type {Set<Message> | 'all'} 'all' is every message that the search would find */
  #ticked = new Set();
  #loads = 0;
  #form = searchForm(search => this.find(search));
  #tabs = h('div', { class: 'message-tabs' });
  #bar = h('div', { class: 'selection', hidden: true });
  #list = h('div', { class: 'messages' });
  element = h('div', {}, this.#tabs, this.#form.element, this.#bar, this.#list);
  refreshButton = iconButton('Refresh messages', 'refresh', () => this.#turnTo(this.#trail));

  /** @param {VhostPage} page */
  constructor(page) {
    const { query } = page;
    this.#page = page;
    this.#chosenState = query.get('state') ?? '';
    this.#search = Object.fromEntries(SEARCH_FIELDS.map(name => [name, query.get(name)]).filter(([, value]) => value));
    this.#trail = query.get('cursor') ? [{ cursor: query.get('cursor') ?? '', before: Number(query.get('skipped')) || 0 }] : [];
    this.#form.show(this.#search);
    onChange(page.signal, async () => {
      await this.#turnTo(this.#trail);
      if (this.#found?.items.length === 0 && !this.#found.next && this.#trail.length > 0) this.#turnTo([]);
    });
  }

  /** A search looks everywhere, unless the user has chosen a state. */
  get #state() {
    const states = this.#source?.states ?? [];
    const wanted = this.#chosenState || (this.#isSearching ? 'any' : '');
    return states.find(each => each === wanted) ?? states[0];
  }

  get #refusal() {
    return this.#source && refusalOf(this.#page, this.#source.queue);
  }

  get #isSearching() {
    return Object.keys(this.#search).length > 0;
  }

  /**
   * Called with each reading of the queue.
   * @param {Source} source
   */
  show(source) {
    const [before, stateBefore] = [this.#source, this.#state];
    this.#source = source;
    const { name, created_at, counts } = source.queue;
    this.#form.element.hidden = this.refreshButton.hidden = Boolean(this.#refusal);
    this.#drawTabs();
    if (before?.queue.name !== name || before.queue.created_at !== created_at || stateBefore !== this.#state) {
      this.#begin(before ? [] : this.#trail);
      return;
    }
    // With no message shown, there is nothing to disturb. A search is too costly to repeat.
    const state = this.#state;
    const arrived = state === 'any' ? Object.values(counts).some(Boolean) : counts[state] > 0;
    const outdated = this.#list.querySelector(arrived ? '.empty, .notice' : '.notice');
    if (outdated && !this.#isSearching && !this.#list.ariaBusy) this.#turnTo(this.#trail);
  }

  /**
   * @param {Search} search
   * @param {string} [state]
   */
  async find(search, state = this.#chosenState) {
    [this.#search, this.#chosenState] = [search, state];
    this.#form.show(search);
    const error = await this.#begin([]);
    if (hasCode(error, 'invalid_request')) {
      this.#list.replaceChildren();
      throw error;
    }
  }

  /** @param {Start[]} trail */
  #begin(trail) {
    this.#list.replaceChildren(loading());
    this.#drawTabs();
    return this.#turnTo(trail);
  }

  /**
   * Returns why it failed, if it did.
   * @param {Start[]} trail
   * @param {Found} [begun] a page whose search stopped early, to go on with
   * @returns {Promise<unknown>}
   */
  async #turnTo(trail, begun = { items: [], next: trail.at(-1)?.cursor }) {
    if (!this.#source || this.#page.signal.aborted) return undefined;
    const load = ++this.#loads;
    [this.#trail, this.#found, this.#ticked] = [trail, undefined, new Set()];
    if (this.#refusal) this.#list.replaceChildren(emptyState('shield', 'Its messages are hidden', this.#refusal));
    this.#list.ariaBusy = this.#refusal ? null : 'true';
    this.#drawSelection();
    if (this.#refusal) return undefined;
    const { cursor = '', before = 0 } = trail.at(-1) ?? {};
    rememberInAddress({
      state: this.#chosenState, ...Object.fromEntries(SEARCH_FIELDS.map(name => [name, this.#search[name] ?? ''])),
      cursor, skipped: before ? String(before) : '',
    });
    const query = { ...this.#search, state: this.#state, cursor: begun.next };
    const outcome = await findMessages(this.#page.api, this.#source.queue.name, query, PAGE_SIZE - begun.items.length)
      .then(found => ({ found, error: undefined }), (/** @type {unknown} */ error) => ({ found: undefined, error }));
    if (load !== this.#loads) return undefined;
    if (trail.length > 0 && hasCode(outcome.error, 'invalid_request')) return this.#turnTo([]); // the address is out of date
    this.#list.ariaBusy = null;
    if (outcome.found) this.#draw(this.#found = { items: [...begun.items, ...outcome.found.items], next: outcome.found.next });
    else this.#list.replaceChildren(errorNotice(outcome.error));
    return outcome.error;
  }

  #drawTabs() {
    if (!this.#source) return;
    const { states, queue: { counts } } = this.#source;
    render(this.#tabs, !this.#refusal && states.length > 1 && segmented('Message state',
      states.map(state => [state, state === 'any' ? 'Any' : [LABELS[state], h('small', {}, compact(counts[state]))]]),
      this.#state, (state) => {
        this.#chosenState = state;
        this.#begin([]);
      }));
  }

  /** @param {Found} found */
  #draw(found) {
    const { items, next } = found;
    const [trail, focused] = [this.#trail, this.#list.querySelector('.pager :focus')?.ariaLabel];
    const before = trail.at(-1)?.before ?? 0;
    // An address holds only the page that is shown.
    const gap = trail.length === 1 && before > PAGE_SIZE;
    const footer = pager(items.length > 0 ? `${count(before + 1)}–${count(before + items.length)}` : '',
      trail.length > 0 ? () => this.#turnTo(trail.slice(0, -1)) : undefined,
      next ? () => this.#turnTo([...trail, { cursor: next, before: before + items.length }]) : undefined,
      gap ? 'First page' : undefined);
    this.#list.replaceChildren(...items.map(message => this.#row(message)));
    if (next && items.length < PAGE_SIZE && this.#isSearching) {
      this.#list.append(h('p', { class: 'unfinished', role: 'status' },
        `${items.length === 0 ? 'No match so far. ' : ''}The search has not looked at every message yet.`,
        button('Keep searching', () => this.#turnTo(trail, found), { icon: 'search', style: 'small' })));
    } else if (items.length === 0) {
      this.#list.append(this.#nothing());
    }
    if (trail.length > 0 || next) this.#list.append(footer);
    [...footer.querySelectorAll('button')].find(each => each.ariaLabel === focused)?.focus();
    this.#drawSelection();
  }

  #nothing() {
    const state = this.#state;
    const kind = `${this.#trail.length > 0 ? 'more ' : ''}${state === 'any' ? '' : `${state} `}messages`;
    if (!this.#isSearching) return emptyState('queue', `No ${kind}`, 'Looking here never takes or changes a message.');
    return emptyState('search', `No ${kind} match`, 'The search has looked at all of them. Case matters.',
      state !== 'any' && this.#source?.states.includes('any') && button('Search every state', () => this.find(this.#search, 'any')));
  }

  /** @param {Message} message */
  #row(message) {
    const queue = this.#source?.queue.name ?? '';
    const onchange = () => {
      const ticked = new Set(this.#ticked === 'all' ? this.#tickable() : this.#ticked);
      if (!ticked.delete(message)) ticked.add(message);
      this.#tick(ticked);
    };
    const held = message.state === 'unacked';
    const box = h('input', {
      type: 'checkbox', 'aria-label': `Tick ${message.message_id}`, disabled: held, onchange,
      title: held ? 'A worker holds it, so it cannot be changed.' : undefined,
    });
    const actions = messageActions(this.#page, { queue, messages: [message] }, [message], ' this message');
    return messageRow(message, box, this.#state === 'any', actions);
  }

  #tickable() {
    return this.#found?.items.filter(message => message.state !== 'unacked') ?? [];
  }

  /** @param {Set<Message> | 'all'} ticked */
  #tick(ticked) {
    this.#ticked = ticked;
    this.#drawSelection();
  }

  #drawSelection() {
    const [ticked, tickable, queue] = [this.#ticked, this.#tickable(), this.#source?.queue.name ?? ''];
    const messages = tickable.filter(message => ticked === 'all' || ticked.has(message));
    this.#list.querySelectorAll('input').forEach((box, i) => (box.checked = messages.some(each => each === this.#found?.items[i])));
    const whole = messages.length === tickable.length;
    const hasHistory = Boolean(this.#source?.queue.counts.done);
    const choice = ticked === 'all' ? { queue, state: this.#state, search: this.#search, hasHistory } : { queue, messages };
    const hasMore = Boolean(this.#found?.next) || this.#trail.length > 0;
    this.#bar.hidden = this.#found ? tickable.length === 0 : !this.#list.querySelector('.message');
    render(this.#bar,
      h('label', {}, h('input', { type: 'checkbox', onchange: () => this.#tick(new Set(whole ? [] : tickable)) }),
        ticked === 'all' ? 'All that match, on every page' : messages.length > 0 ? `${messages.length} ticked` : 'Tick all on this page'),
      messages.length > 0 && whole && hasMore && ticked !== 'all'
      && h('button', { type: 'button', class: 'link', onclick: () => this.#tick('all') }, 'Tick all pages'),
      h('div', { class: 'actions' }, messageActions(this.#page, choice, messages)));
    const some = messages.length > 0;
    Object.assign(this.#bar.querySelector('input') ?? {}, { checked: some && whole, indeterminate: some && !whole });
  }
}
