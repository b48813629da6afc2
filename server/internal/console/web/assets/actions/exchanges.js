// Dialogs that declare and delete exchanges.

/** @import { ExchangeType } from 'warren-api' */
/** @import { VhostPage } from '../pages.js' */
import { vhostApi } from '../lib/api.js';
import { falloutOfRemoving, named } from '../lib/fallout.js';
import { plural } from '../lib/format.js';
import { ask, askToDestroy } from '../ui/dialog.js';
import { checkbox, moreFields, nameField, selectField, textField } from '../ui/fields.js';
import { alreadyExists } from './existing.js';

/** @type {Record<string, string>} */
export const ROUTES_BY = {
  direct: 'by the exact routing key',
  topic: 'by patterns such as order.*',
  fanout: 'to everything that is bound',
  headers: 'by the message’s headers',
};

/** @param {VhostPage} page */
export function declareExchange(page) {
  const types = Object.fromEntries(Object.entries(ROUTES_BY).map(([type, how]) => [type, `${type}: routes ${how}`]));
  ask({
    title: 'New exchange',
    verb: 'Declare exchange',
    fields: [
      textField('name', 'Name', { required: true, placeholder: 'orders' }),
      selectField('type', 'Type', types),
      moreFields('More settings',
        nameField('alternate_exchange', 'Alternate exchange', prefix => page.api.names('exchanges', prefix),
          { placeholder: 'none', hint: 'Gets the messages that match no binding.' }),
        checkbox('durable', 'Durable', { checked: true, hint: 'Survives a restart of PostgreSQL.' }),
        checkbox('auto_delete', 'Auto-delete', { hint: 'Is deleted when its last binding is removed.' }),
        checkbox('internal', 'Internal', { hint: 'Takes messages only from other exchanges and dead-lettering.' })),
    ],
    async run(values) {
      const name = values.text('name');
      const isNew = await page.api.declareExchange(name, {
        type: /** @type {ExchangeType} */ (values.text('type')),
        alternate_exchange: values.optional('alternate_exchange'),
        durable: values.checked('durable'),
        auto_delete: values.checked('auto_delete'),
        internal: values.checked('internal'),
      });
      if (!isNew) throw alreadyExists('exchange', name, page.link('exchanges', name));
      return { text: `Declared the exchange ${name}.`, goTo: page.link('exchanges', name) };
    },
  });
}

/**
 * @param {VhostPage} page
 * @param {string} name
 */
export function deleteExchange(page, name) {
  askToDestroy({
    title: `Delete ${name}?`,
    text: 'Publishing to it will fail. Queues keep their messages.',
    verb: 'Delete exchange',
    async forecast(_, signal) {
      const api = vhostApi(page.vhost, signal);
      const [bindings, queues, schedules, fallout] = await Promise.all([
        api.bindings({ source: name }), api.queues(), api.schedules(), falloutOfRemoving(api, { exchange: name }),
      ]);
      const senders = queues.filter(queue => queue.dead_letter_exchange === name).map(queue => queue.name);
      const stopped = schedules.filter(schedule => schedule.exchange === name).map(schedule => schedule.name);
      return {
        lines: [
          `This deletes the exchange and ${plural(bindings.length, 'binding')} from it.`,
          ...fallout,
          senders.length > 0 && `The dead letters of ${named('queue', senders)} will be parked.`,
          stopped.length > 0 && `It stops ${named('schedule', stopped)}.`,
        ],
      };
    },
    async run() {
      await page.api.deleteExchange(name);
      return { text: `Deleted the exchange ${name}.`, goTo: page.link('exchanges') };
    },
  });
}
