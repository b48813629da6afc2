/** @import { Queue } from 'warren-api' */
/** @import { Rates } from '../lib/history.js' */
/** @import { VhostPage } from '../pages.js' */
/** @import { Column } from '../ui/table.js' */
import { declareQueue } from '../actions/queues.js';
import { h } from '../lib/dom.js';
import { rate } from '../lib/format.js';
import { RateMeter } from '../lib/history.js';
import { button, emptyState, muted, noneInSight, pageHeader } from '../ui/parts.js';
import { numberColumn, Table } from '../ui/table.js';
import { queueColumns } from '../ui/tables.js';

/** @param {VhostPage} page */
export function queuesView(page) {
  /** @type {Map<string, RateMeter>} */
  let meters = new Map();
  /** @type {(title: string, which: keyof Rates) => Column<Queue>} */
  const rateColumn = (title, which) => numberColumn(title, queue => meters.get(queue.name)?.rates?.[which] ?? -1,
    n => (n > 0 ? rate(n) : muted(n < 0 ? '–' : '0')));
  const newQueue = () => page.may.configure() && button('New queue', () => declareQueue(page), { icon: 'plus', style: 'primary' });
  const table = new Table({
    key: queue => queue.name,
    filter: { label: 'Filter queues', text: queue => queue.name },
    columns: [...queueColumns(page), rateColumn('In/s', 'published'), rateColumn('Out/s', 'delivered')],
    empty: () => (page.may.seeAll
      ? emptyState('queue', 'No queues yet', 'A queue holds messages until a worker acks them.', newQueue())
      : noneInSight('queues')),
  });

  page.watch(async () => {
    const started = Date.now();
    const queues = await page.api.queues(soFar => table.preview(soFar));
    meters = new Map(queues.map((queue) => {
      const meter = meters.get(queue.name) ?? new RateMeter();
      meter.read(queue, started);
      return [queue.name, meter];
    }));
    table.show(queues);
  });
  return [pageHeader('Queues', 'Where messages wait for a worker.', newQueue()), h('div', { class: 'card' }, table.element)];
}
