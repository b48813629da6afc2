/** @import { MessageState, Queue } from 'warren-api' */
/** @import { VhostApi } from '../lib/api.js' */
/** @import { VhostPage } from '../pages.js' */
import { bind } from '../actions/exchanges.js';
import { publish, redrive } from '../actions/messages.js';
import { deleteQueue, editQueue, purgeQueue } from '../actions/queues.js';
import { h, render } from '../lib/dom.js';
import { age, bytes, compact, count, duration, plural, timestamp } from '../lib/format.js';
import { History } from '../lib/history.js';
import { hasCode } from '../lib/http.js';
import { rememberInAddress } from '../lib/routes.js';
import { activityCharts, countTiles, LABELS, STATES, tile } from '../ui/charts.js';
import { messageBrowser } from '../ui/message-browser.js';
import { button, card, code, facts, loading, nameOf, pageHeader, segmented } from '../ui/parts.js';
import { bindingTable, consumerTable, traits } from '../ui/tables.js';

/**
 * @param {VhostPage} page
 * @param {string} name
 */
export function queueView(page, name) {
  const { api } = page;
  const history = new History();
  const header = h('div', {}, pageHeader(nameOf(name), 'Queue'));
  const tiles = h('dl', { class: 'tiles' });
  const charts = activityCharts();
  const messages = messagesCard(page, name);
  const settings = h('div');
  const bindings = bindingTable(page, 'source', 'It is reached only through amq.default, with its name as the key.');
  const consumers = consumerTable(page, false);
  const content = h('div', { class: 'stack' }, tiles, charts.element, messages.element,
    h('div', { class: 'columns' }, settings,
      card('Bindings', button('Bind', () => bind(api, { destination: name }), { icon: 'plus', style: 'small' }), bindings.element)),
    card('Consumers', undefined, consumers.element));
  const body = h('div', {}, loading());

  page.watch(async () => {
    const queue = await readQueue(api, name);
    history.add(queue, Date.now());
    render(header, queueHeader(page, queue));
    const oldest = queue.oldest_ready_age_ms;
    render(tiles, countTiles(queue.counts), tile('Oldest', oldest === undefined ? '–' : age(oldest), 'of those ready'));
    charts.show(history.samples);
    messages.show(queue);
    render(settings, settingsCard(page, queue));
    if (!content.isConnected) body.replaceChildren(content);
    await Promise.all([
      api.bindings({ destination: name, destination_type: 'queue' }).then(rows => bindings.show(rows)),
      api.consumers(name).then(rows => consumers.show(rows)),
    ]);
  });
  return [header, body];
}

/**
 * @param {VhostApi} api
 * @param {string} name
 */
async function readQueue(api, name) {
  try {
    return await api.queue(name);
  } catch (error) {
    // Another channel's exclusive queue can only be seen in the list.
    const listed = hasCode(error, 'resource_locked') && (await api.queues(undefined, name)).find(each => each.name === name);
    if (!listed) throw error;
    return listed;
  }
}

/**
 * @param {VhostPage} page
 * @param {Queue} queue
 */
function queueHeader(page, queue) {
  const summary = `Queue · ${plural(queue.consumers, 'consumer')} · ${count(queue.published_total)} published`;
  return pageHeader(nameOf(queue.name), [summary, ...traits(queue)],
    button('Delete', () => deleteQueue(page, queue), { icon: 'trash', style: 'danger' }),
    button('Purge', () => purgeQueue(page.api, queue), { icon: 'purge', style: 'danger' }),
    button('Edit', () => editQueue(page.api, queue), { icon: 'edit' }),
    button('Publish', () => publish(page.api, { key: queue.name }), { icon: 'send', style: 'primary' }));
}

/**
 * @param {VhostPage} page
 * @param {string} name
 */
function messagesCard(page, name) {
  let state = STATES.find(each => each === page.query.get('state')) ?? 'ready';
  const browser = messageBrowser(page);
  const controls = h('div', { class: 'actions' });
  let started = false;

  /** @param {Queue} queue */
  function show(queue) {
    if (!started) browser.show(name, state);
    else if (queue.counts[state] > 0) browser.refreshIfEmpty();
    started = true;
    /** @param {MessageState} chosen */
    const choose = (chosen) => {
      [state, started] = [chosen, false];
      rememberInAddress({ state });
      show(queue);
    };
    render(controls,
      state === 'dead' && queue.counts.dead > 0
      && button('Redrive', () => redrive(page.api, name, 'dead'), { icon: 'redrive', style: 'small' }),
      segmented('Message state', STATES.map(each => [each, [LABELS[each], h('small', {}, compact(queue.counts[each]))]]),
        state, choose));
  }

  return { element: card('Messages', [controls, browser.refreshButton], browser.element), show };
}

/**
 * @param {VhostPage} page
 * @param {Queue} queue
 */
function settingsCard(page, queue) {
  /** @type {(value: number | undefined, format: (value: number) => string) => string | false} */
  const ifSet = (value, format) => value !== undefined && format(value);
  const { retry_backoff: backoff, dead_letter_exchange: exchange, dead_letter_routing_key: key } = queue;
  const limited = (queue.max_length ?? queue.max_bytes) !== undefined;
  return card('Settings', button('Edit', () => editQueue(page.api, queue), { icon: 'edit', style: 'small' }), facts([
    ['Lease', duration(queue.lease_ms)],
    ['Most deliveries', ifSet(queue.max_deliveries, count) || 'unlimited'],
    ['Retry', backoff
      ? `after ${duration(backoff.initial_ms)}, then × ${backoff.multiplier}${backoff.max_ms ? ` up to ${duration(backoff.max_ms)}` : ''}`
      : queue.single_active_consumer ? 'at once' : 'at once ten times, then after 1s to 1m'],
    ['Message time to live', ifSet(queue.message_ttl_ms, duration)],
    ['Most messages', ifSet(queue.max_length, count)],
    ['Most bytes', ifSet(queue.max_bytes, bytes)],
    ['When full', limited && (queue.overflow === 'drop-head' ? 'drops the oldest' : 'refuses new ones')],
    ['Dead-letter exchange', exchange ? nameOf(exchange, page.link('exchanges', exchange)) : 'none'],
    ['Dead-letter key', key !== undefined && code(key)],
    ['Highest priority', ifSet(queue.max_priority, count)],
    ['Deleted if unused for', ifSet(queue.expires_ms, duration)],
    ['Created', timestamp(queue.created_at)],
  ]));
}
