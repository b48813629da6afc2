// What else goes when something is ended: auto-delete queues that lose their last consumer, and auto-delete exchanges
// that lose their last binding. Each function returns sentences for a question.

/** @import { Consumer, Queue } from 'warren-api' */
/** @import { Binding, VhostApi } from './api.js' */
import { readQueue } from './api.js';
import { count, listed, plural } from './format.js';
import { ifFound } from './http.js';
import { depthOf } from './messages.js';

/** @typedef {{queues?: Queue[], exchange?: string, binding?: string}} Removal the binding is an id */

/** @param {Queue[]} queues */
export function contentsOf(queues) {
  const [held, done] = [sum(queues.map(depthOf)), sum(queues.map(queue => queue.counts.done))];
  return `${plural(held, 'message')}${done > 0 ? ` and a history of ${count(done)} more` : ''}`;
}

/** @param {number[]} numbers */
export const sum = numbers => numbers.reduce((total, n) => total + n, 0);

/**
 * @param {string} noun
 * @param {string[]} names
 */
export const named = (noun, names) => `the ${noun}${names.length === 1 ? '' : 's'} ${listed(names)}`;

/**
 * @param {VhostApi} api
 * @param {Consumer[]} consumers that end
 * @param {Queue[]} [exclusive] queues that end with them
 */
export async function falloutOfEnding(api, consumers, exclusive = []) {
  const abandoned = [];
  for (const [name, leaving] of Map.groupBy(consumers, consumer => consumer.queue)) {
    const queue = !exclusive.some(each => each.name === name) && await ifFound(readQueue(api, name));
    if (queue && queue.auto_delete && queue.consumers <= leaving.length) abandoned.push(queue);
  }
  /** @type {(kind: string, queues: Queue[]) => string[]} */
  const deletes = (kind, queues) => (queues.length === 0
    ? []
    : [`This deletes ${named(`${kind} queue`, queues.map(queue => queue.name))}, with ${contentsOf(queues)}.`]);
  const queues = [...exclusive, ...abandoned];
  return [
    ...deletes('exclusive', exclusive), ...deletes('auto-delete', abandoned),
    ...queues.length > 0 ? await falloutOfRemoving(api, { queues }) : [],
  ];
}

/**
 * @param {VhostApi} api
 * @param {Removal} removal
 */
export async function falloutOfRemoving(api, removal) {
  const fragile = (await api.exchanges()).filter(each => each.auto_delete && each.name !== removal.exchange).map(each => each.name);
  const doomed = fragile.length > 0 ? leftUnbound(fragile, await api.bindings(), removal) : [];
  return doomed.length === 0 ? [] : [`This also deletes ${named('auto-delete exchange', doomed)}, which will have no binding left.`];
}

/**
 * An exchange that goes takes the bindings to it along, which may doom the next.
 * @param {string[]} exchanges
 * @param {Binding[]} bindings
 * @param {Removal} removal
 */
function leftUnbound(exchanges, bindings, { queues = [], exchange, binding }) {
  const outOf = Map.groupBy(bindings, each => each.source);
  const gone = new Set([...queues.map(queue => `queue ${queue.name}`), exchange && `exchange ${exchange}`]);
  /** @param {Binding} each */
  const goes = each => each.id === binding || gone.has(`${each.destination_type} ${each.destination}`);
  const doomed = [];
  for (let next; (next = exchanges.find(name => !gone.has(`exchange ${name}`) && outOf.get(name)?.every(goes)));) {
    gone.add(`exchange ${next}`);
    doomed.push(next);
  }
  return doomed;
}
