// Dead letters lie in two places: parked in the queue where they died, or ready in a dead-letter queue.

/** @import { Queue, RedriveState } from 'warren-api' */
/** @import { Topology } from '../lib/topology.js' */
/** @import { VhostPage } from '../pages.js' */
import { actOnMessages } from '../actions/messages.js';
import { DEFAULT_EXCHANGE } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { currentRoute, rememberInAddress } from '../lib/routes.js';
import { readTopology, trace, walk } from '../lib/topology.js';
import { MessageBrowser, refusalOf } from '../ui/message-browser.js';
import { amount, badge, button, card, emptyState, nameOf, noneInSight, pageHeader } from '../ui/parts.js';
import { actionsColumn, numberColumn, Table } from '../ui/table.js';
import { nameCell } from '../ui/tables.js';

/** @typedef {{id: string, queue: Queue, state: RedriveState, messages: number}} Pile */

/** @param {VhostPage} page */
export function deadLettersView(page) {
  /** @type {Pile[]} */
  let piles = [];
  /** The id of the pile whose messages are shown. */
  let chosen = page.query.get('pile') ?? '';
  let lastFilter = page.query.get('filter') ?? '';
  const browser = new MessageBrowser(page);
  const queueLink = h('span', { class: 'name-cell' });
  const messages = card('Messages', [queueLink, browser.refreshButton], browser.element);
  messages.hidden = true;
  /** @type {Table<Pile>} */
  const table = new Table({
    key: pile => pile.id,
    pageSize: 6,
    selected: pile => pile.id === chosen,
    filter: { label: 'Filter queues', text: pile => pile.queue.name },
    filtered: chooseAmong,
    empty: () => (page.may.seeAll
      ? emptyState('check', 'No dead letters', 'Messages that run out of deliveries, or reach a dead-letter queue, show up here.')
      : noneInSight('dead letters')),
    columns: [
      {
        title: 'Queue', kind: 'wide', sortBy: pile => pile.queue.name,
        cell: pile => nameCell(h('button', { type: 'button', class: 'name', onclick: () => choose(pile) }, pile.queue.name)),
      },
      { title: 'Held as', cell: pile => (pile.state === 'dead' ? badge('parked', 'dead') : badge('dead-letter queue', 'ready')) },
      numberColumn('Messages', pile => pile.messages, n => amount(n)),
      actionsColumn(({ queue, state }) => !refusalOf(page, queue) && button('Redrive',
        () => actOnMessages(page, 'redrive', { queue: queue.name, state, search: {} }), { icon: 'redrive', style: 'small' })),
    ],
  });

  /** @param {Pile} pile */
  function choose(pile) {
    chosen = pile.id;
    table.show(piles);
  }

  /**
   * The messages are always those of a queue in the table: the one just named in the filter, or else the one shown so far.
   * @param {Pile[]} listed
   * @param {string} filter
   */
  function chooseAmong(listed, filter) {
    const named = listed.filter(pile => pile.queue.name === filter.trim());
    const candidates = filter !== lastFilter && named.length > 0 ? named : listed;
    const pile = candidates.find(each => each.id === chosen) ?? named.at(0) ?? listed.at(0);
    lastFilter = filter;
    messages.hidden = !pile;
    if (!pile) return;
    const { id, queue, state } = pile;
    if (id !== currentRoute().query.get('pile')) rememberInAddress({ pile: id });
    chosen = id;
    render(queueLink, nameOf(queue.name, page.link('queues', queue.name)));
    browser.show({ queue, states: state === 'ready' && queue.counts.blocked > 0 ? ['ready', 'blocked'] : [state] });
  }

  page.watch(async () => table.show(piles = findPiles(await readTopology(page.api))));
  return [
    pageHeader('Dead letters', 'Messages that failed, why they did, and a way to try them again.'),
    h('div', { class: 'card' }, table.element),
    messages,
  ];
}

/** @param {Topology} topology */
function findPiles(topology) {
  const queues = [...topology.queues.values()].flatMap(vertex => vertex.queue ?? []);
  /** @type {(state: RedriveState) => (queue: Queue) => Pile} */
  const pileIn = state => queue =>
    ({ id: `${state} ${queue.name}`, queue, state, messages: queue.counts[state] + (state === 'ready' ? queue.counts.blocked : 0) });
  return [...queues.map(pileIn('dead')), ...deadLetterQueues(topology, queues).map(pileIn('ready'))]
    .filter(pile => pile.messages > 0)
    .sort((a, b) => b.messages - a.messages);
}

/**
 * The queues to which some queue's dead letters can be routed.
 * @param {Topology} topology
 * @param {Queue[]} queues
 */
function deadLetterQueues(topology, queues) {
  /** @type {Set<Queue | undefined>} */
  const found = new Set();
  const senders = queues.filter(queue => queue.dead_letter_exchange);
  const byRoute = Map.groupBy(senders, queue => JSON.stringify([queue.dead_letter_exchange, queue.dead_letter_routing_key]));
  for (const [{ dead_letter_exchange: exchange = '', dead_letter_routing_key: key }] of byRoute.values()) {
    const start = topology.exchanges.get(exchange);
    if (exchange === DEFAULT_EXCHANGE) {
      found.add(topology.queues.get(key ?? '')?.queue);
    } else if (start) {
      const known = key !== undefined && start.exchange?.type !== 'headers';
      for (const edge of known ? trace(start, key, {}) : walk(start)) found.add(edge.to.queue);
    }
  }
  return queues.filter(queue => found.has(queue));
}
