// Searches and actions that take more than one request.

/** @import { MessageState, Queue } from 'warren-api' */
/** @import { ActionRequest, Message, Search, Verb, VhostApi } from './api.js' */
import { explain, plural } from './format.js';
import { Problem } from './http.js';

/** @type {MessageState[]} The states of a message that is still in its queue. */
export const HELD_STATES = ['ready', 'blocked', 'unacked', 'delayed', 'dead'];

/** One request looks at up to 100,000 messages or 64 MiB. */
const MOST_REQUESTS = 10;

/** @param {Queue} queue */
export const depthOf = ({ counts }) => HELD_STATES.reduce((sum, state) => sum + counts[state], 0);

/**
 * Whether a message waits in a dead-letter queue, from which a redrive would take it back.
 * @param {Message} message
 */
export const isDeadLetter = ({ state, deaths: [last] }) => ['ready', 'blocked'].includes(state) && Boolean(last) && !last.redriven;

/**
 * Reads on through pages with few matches or none. Fewer items than wanted and a `next` mean that it stopped early.
 * @param {VhostApi} api
 * @param {string} queue
 * @param {Search & {state: string, cursor?: string}} query
 * @param {number} wanted
 */
export async function findMessages(api, queue, query, wanted) {
  const mostLength = 32 * 2 ** 20;
  /** @type {Message[]} */
  const items = [];
  let [next, length] = [query.cursor, 0];
  for (let requests = 0; requests < MOST_REQUESTS; requests++) {
    const page = await api.messages(queue, { ...query, cursor: next, limit: String(wanted - items.length) });
    items.push(...page.items);
    for (const { payload, payload_base64 } of page.items) length += (payload ?? payload_base64 ?? '').length;
    next = page.next_cursor;
    if (!next || items.length >= wanted || length > mostLength) break;
  }
  return { items, next };
}

/**
 * Runs actions to their ends, and adds up their counts.
 * @param {VhostApi} api
 * @param {string} queue
 * @param {Verb} verb
 * @param {ActionRequest[]} requests
 */
export async function actOn(api, queue, verb, requests) {
  const total = { done: 0, skipped: 0 };
  for (const request of requests) {
    /** @type {string | undefined} */
    let cursor;
    do {
      const part = await api.act(queue, verb, { ...request, cursor }).catch((error) => {
        if (request.dry_run || total.done === 0) throw error;
        throw new Problem(`It stopped after ${plural(total.done, 'message')}. ${explain(error)}`);
      });
      total.done += part.done;
      total.skipped += part.skipped;
      cursor = part.next_cursor;
    } while (cursor);
  }
  return total;
}
