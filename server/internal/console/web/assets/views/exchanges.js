/** @import { Exchange } from 'warren-api' */
/** @import { VhostPage } from '../pages.js' */
import { declareExchange, ROUTES_BY } from '../actions/exchanges.js';
import { DEFAULT_EXCHANGE } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { amount, badge, button, muted, nameOf, noneInSight, pageHeader } from '../ui/parts.js';
import { numberColumn, Table } from '../ui/table.js';
import { nameCell, traits } from '../ui/tables.js';

/** @param {Exchange} exchange */
export const isBuiltIn = ({ name }) => name.startsWith('amq.');

/** @param {Exchange} exchange */
export const howItRoutes = ({ name, type }) =>
  (name === DEFAULT_EXCHANGE ? 'to the queue that the key names' : ROUTES_BY[type] ?? '');

/** @param {VhostPage} page */
export function exchangesView(page) {
  /** @type {(name: string) => Node} */
  const exchangeLink = name => nameOf(name, page.link('exchanges', name));
  /** @type {Table<Exchange & {bindings: number}>} */
  const table = new Table({
    key: each => each.name,
    filter: { label: 'Filter exchanges', text: each => `${each.name} ${each.type}` },
    empty: () => noneInSight('exchanges'),
    columns: [
      {
        title: 'Exchange', kind: 'wide', sortBy: each => each.name,
        cell: each => nameCell(exchangeLink(each.name), isBuiltIn(each) && badge('built in'), traits(each)),
      },
      { title: 'Type', sortBy: each => each.type, cell: each => badge(each.type, each.type) },
      { title: 'Routes', cell: each => muted(howItRoutes(each)) },
      { title: 'Alternate', cell: each => (each.alternate_exchange ? exchangeLink(each.alternate_exchange) : muted('–')) },
      numberColumn('Bindings', each => each.bindings, n => amount(n)),
    ],
  });

  page.watch(async () => {
    const [exchanges, bindings] = await Promise.all([page.api.exchanges(), page.api.bindings()]);
    const bySource = Map.groupBy(bindings, binding => binding.source);
    table.show(exchanges
      .map(exchange => ({ ...exchange, bindings: bySource.get(exchange.name)?.length ?? 0 }))
      .sort((a, b) => Number(isBuiltIn(a)) - Number(isBuiltIn(b))));
  });
  return [
    pageHeader('Exchanges', 'Where messages are published, to be routed to queues.',
      page.may.configure() && button('New exchange', () => declareExchange(page), { icon: 'plus', style: 'primary' })),
    h('div', { class: 'card' }, table.element),
  ];
}
