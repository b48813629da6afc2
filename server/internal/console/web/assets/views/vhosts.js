/** @import { Vhost } from 'warren-api' */
/** @import { Page } from '../pages.js' */
import { declareVhost, deleteVhost } from '../actions/access.js';
import { brokerApi } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { isAdministrator } from '../lib/rights.js';
import { vhostLink } from '../lib/routes.js';
import { button, emptyState, nameOf, noneInSight, pageHeader, when } from '../ui/parts.js';
import { actionsColumn, numberColumn, Table } from '../ui/table.js';
import { nameCell } from '../ui/tables.js';

/** @param {Page} page */
export function vhostsView(page) {
  const manages = isAdministrator(page.identity);
  /** @type {Table<Vhost>} */
  const table = new Table({
    key: each => each.name,
    filter: { label: 'Filter vhosts', text: each => each.name },
    empty: () => (manages ? emptyState('vhost', 'No vhosts', 'Create one to hold queues.') : noneInSight('vhosts')),
    columns: [
      {
        title: 'Vhost', kind: 'wide', sortBy: each => each.name,
        cell: each => nameCell(nameOf(each.name, vhostLink(each.name, ['overview']))),
      },
      numberColumn('Created', each => Date.parse(each.created_at), (_, each) => when(each.created_at)),
      actionsColumn(each => manages && [
        h('a', { class: 'button small', href: vhostLink(each.name, ['permissions']) }, 'Permissions'),
        button('Delete', () => deleteVhost(each.name), { style: 'small danger' }),
      ]),
    ],
  });

  page.watch(async () => table.show(await brokerApi(page.signal).vhosts()));
  return [
    pageHeader('Vhosts', 'Each is a broker of its own.',
      manages && button('New vhost', declareVhost, { icon: 'plus', style: 'primary' })),
    h('div', { class: 'card' }, table.element),
  ];
}
