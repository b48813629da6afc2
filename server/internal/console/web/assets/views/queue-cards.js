// What a queue's page says about its settings, its flow and its past.

/** @import { Discarded, KeyLine, Queue } from 'warren-api' */
/** @import { Search } from '../lib/api.js' */
/** @import { Child } from '../lib/dom.js' */
/** @import { VhostPage } from '../pages.js' */
import { h } from '../lib/dom.js';
import { bytes, count, duration, oneLine, plural, timestamp } from '../lib/format.js';
import { amount, banner, card, code, emptyState, facts, muted, nameOf } from '../ui/parts.js';
import { numberColumn, Table } from '../ui/table.js';
import { nameCell } from '../ui/tables.js';

/** @typedef {(search: Search, state: string) => unknown} Find lists such messages on the page */

/** @type {[keyof Discarded, string][]} */
const DISCARDS = [
  ['rejected', 'Discarded when rejected'], ['expired', 'Discarded when expired'], ['maxlen', 'Dropped from a full queue'],
  ['purged', 'Purged'], ['deleted', 'Deleted'], ['moved', 'Moved or redriven'],
];

/** @param {NonNullable<Queue['rate_limit']>} limit */
const rateOf = ({ messages, per_ms }) => `${count(messages)} in ${duration(per_ms)}`;

/** @param {Queue} queue */
export function holdingBack({ held_by, max_unacked = 0, rate_limit }) {
  switch (held_by) {
    case undefined:
      return undefined;
    case 'paused':
      return banner('This queue is paused. It takes messages, but delivers none until it is resumed.');
    case 'max_unacked':
      return banner(`This queue is holding back, because it allows only ${plural(max_unacked, 'unacked message')} at once.`);
    case 'rate_limit':
      return banner(`This queue is holding back, because its deliveries are limited to ${rate_limit && rateOf(rate_limit)}.`);
    case 'retry':
      return banner('This queue is holding back, because a message waits for its retry, and a single active consumer keeps the order.');
    default:
      return banner(`This queue is holding back: ${held_by}.`);
  }
}

/**
 * @param {VhostPage} page
 * @param {Queue} queue
 * @param {Child} actions
 */
export function settingsCard(page, queue, actions) {
  /** @type {(value: number | undefined, format: (value: number) => string) => string | false} */
  const ifSet = (value, format) => value !== undefined && format(value);
  const { retry_backoff: backoff, rate_limit: rate, dead_letter_exchange: exchange, dead_letter_routing_key: key } = queue;
  const limited = (queue.max_length ?? queue.max_bytes) !== undefined;
  return card('Settings', actions, facts([
    ['Lease', duration(queue.lease_ms)],
    ['Most deliveries', ifSet(queue.max_deliveries, count) || 'unlimited'],
    ['Retry', backoff
      ? `after ${duration(backoff.initial_ms)}, then × ${backoff.multiplier}${backoff.max_ms ? ` up to ${duration(backoff.max_ms)}` : ''}`
      : queue.single_active_consumer ? 'at once' : 'at once ten times, then after 1s to 1m'],
    ['Message time to live', ifSet(queue.message_ttl_ms, duration)],
    ['Most messages', ifSet(queue.max_length, count)],
    ['Most bytes', ifSet(queue.max_bytes, bytes)],
    ['When full', limited && (queue.overflow === 'drop-head' ? 'drops the oldest' : 'refuses new ones')],
    ['Rate limit', rate && `${rateOf(rate)}, in bursts of up to ${count(rate.burst)}`],
    ['Most unacked', ifSet(queue.max_unacked, count)],
    ['Most unacked per key', count(queue.max_unacked_per_key)],
    ['History', queue.retain_ms ? `kept for ${duration(queue.retain_ms)}` : 'not kept'],
    ['Dead-letter exchange', exchange ? nameOf(exchange, page.link('exchanges', exchange)) : 'none'],
    ['Dead-letter key', key !== undefined && code(key)],
    ['Highest priority', ifSet(queue.max_priority, count)],
    ['Deleted if unused for', ifSet(queue.expires_ms, duration)],
    ['Created', timestamp(queue.created_at)],
  ]));
}

/**
 * @param {Queue} queue
 * @param {Find | undefined} find
 */
export function departuresCard(queue, find) {
  /** @type {(n: number, outcome: Search['outcome']) => Child} */
  const total = (n, outcome) => [
    n > 0 && queue.counts.done > 0 && find
    && h('button', { type: 'button', class: 'link', onclick: () => find({ outcome }, 'done') }, 'Find in the history'),
    amount(n),
  ];
  return card('How messages left', muted('since the queue was created'), facts([
    ['Acked', total(queue.acked_total, 'acked')],
    ['Dead-lettered', amount(queue.dead_lettered_total)],
    ...DISCARDS.map(([why, label]) => /** @type {[string, Child]} */ ([label, total(queue.discarded_total[why], why)])),
  ]));
}

/**
 * @param {Find} find
 * @returns {Table<KeyLine>}
 */
export function keyTable(find) {
  return new Table({
    key: line => line.ordering_key,
    pageSize: 5,
    empty: () => emptyState('key', 'No lines', 'No message waits behind another with its ordering key.'),
    columns: [
      {
        title: 'Ordering key', kind: 'wide',
        cell: ({ ordering_key }) => nameCell(h('button',
          { type: 'button', class: 'name', title: ordering_key, onclick: () => find({ ordering_key }, 'any') }, oneLine(ordering_key))),
      },
      numberColumn('Messages', line => line.length, n => amount(n)),
      numberColumn('Blocked', line => line.blocked, n => amount(n)),
    ],
  });
}
