// Dialogs that declare, change, purge and delete queues.

/** @import { DeclareQueueRequest, Overflow, PurgeState, Queue, UpdateQueueRequest } from 'warren-api' */
/** @import { VhostApi } from '../lib/api.js' */
/** @import { VhostPage } from '../pages.js' */
/** @import { Values } from '../ui/form.js' */
import { count, duration, plural } from '../lib/format.js';
import { Problem } from '../lib/http.js';
import { LABELS } from '../ui/charts.js';
import { ask, askToDestroy } from '../ui/dialog.js';
import { checkbox, fieldRow, moreFields, nameField, selectField, textField } from '../ui/form.js';
import { depthOf } from '../ui/tables.js';

/** @param {VhostPage} page */
export function declareQueue(page) {
  ask({
    title: 'New queue',
    verb: 'Declare queue',
    fields: [
      textField('name', 'Name', { required: true, placeholder: 'jobs' }),
      moreFields('Retries, limits and dead letters', settingFields(page.api, {})),
      moreFields('Settings that cannot be changed later',
        checkbox('durable', 'Durable', { checked: true, hint: 'Survives a restart of PostgreSQL.' }),
        checkbox('auto_delete', 'Auto-delete', { hint: 'Is deleted when its last subscriber leaves.' }),
        checkbox('single_active_consumer', 'Single active consumer', { hint: 'One subscriber receives at a time.' }),
        textField('max_priority', 'Highest priority', { inputmode: 'numeric', placeholder: 'none', hint: 'From 1 to 32.' })),
    ],
    async run(values) {
      const { name, ignored = [] } = await page.api.declareQueue(values.text('name'), {
        durable: values.checked('durable'),
        auto_delete: values.checked('auto_delete'),
        single_active_consumer: values.checked('single_active_consumer'),
        max_priority: values.number('max_priority'),
        ...readSettings(values),
      });
      if (ignored.length > 0) {
        throw new Problem(`This queue exists, and differs in ${ignored.join(', ')}. Edit it instead.`, { field: 'name' });
      }
      location.hash = page.link('queues', name);
      return `Declared the queue ${name}.`;
    },
  });
}

/**
 * @param {VhostApi} api
 * @param {Queue} queue
 */
export function editQueue(api, queue) {
  ask({
    title: `Edit ${queue.name}`,
    text: 'Changes apply at once. An empty field means the default.',
    verb: 'Save settings',
    fields: settingFields(api, queue),
    async run(values) {
      // Only what was edited is sent, so that someone else's change to another setting stands.
      const edited = Object.entries(readSettings(values)).filter(([name]) => values.edited(name));
      /** @type {UpdateQueueRequest} */
      const patch = Object.fromEntries(edited.map(([name, value]) => [name, value ?? null]));
      const backoff = patch.retry_backoff;
      if (backoff) patch.retry_backoff = { ...backoff, multiplier: backoff.multiplier ?? null, max_ms: backoff.max_ms ?? null };
      await api.updateQueue(queue.name, patch);
      return `Saved the settings of ${queue.name}.`;
    },
  });
}

/**
 * @param {VhostApi} api
 * @param {Partial<Queue>} queue
 */
function settingFields(api, queue) {
  /** @type {(name: string, label: string, value: number | undefined, placeholder: string) => Node} */
  const number = (name, label, value, placeholder) => textField(name, label, { value, placeholder, inputmode: 'decimal' });
  /** @type {typeof number} */
  const time = (name, label, ms, placeholder) =>
    textField(name, label, { value: ms === undefined ? '' : duration(ms), placeholder });
  const backoff = queue.retry_backoff;
  return [
    fieldRow(
      time('lease_ms', 'Lease', queue.lease_ms, '30s'),
      number('max_deliveries', 'Most deliveries', queue.max_deliveries, 'unlimited'),
      time('message_ttl_ms', 'Message time to live', queue.message_ttl_ms, 'unlimited')),
    fieldRow(
      time('retry_backoff.initial_ms', 'First retry after', backoff?.initial_ms, 'at once'),
      number('retry_backoff.multiplier', 'Multiply each wait by', backoff?.multiplier, '2'),
      time('retry_backoff.max_ms', 'Longest wait', backoff?.max_ms, 'unlimited')),
    fieldRow(
      number('max_length', 'Most messages', queue.max_length, 'unlimited'),
      number('max_bytes', 'Most bytes', queue.max_bytes, 'unlimited'),
      selectField('overflow', 'When full', { '': 'The default', 'reject-publish': 'Refuse new ones', 'drop-head': 'Drop the oldest' },
        { value: queue.overflow })),
    fieldRow(
      nameField('dead_letter_exchange', 'Dead-letter exchange', prefix => api.names('exchanges', prefix),
        { value: queue.dead_letter_exchange, placeholder: 'none' }),
      textField('dead_letter_routing_key', 'Dead-letter key', { value: queue.dead_letter_routing_key, placeholder: 'unchanged' }),
      time('expires_ms', 'Delete if unused for', queue.expires_ms, 'never')),
  ];
}

/**
 * @param {Values} values
 * @returns {DeclareQueueRequest}
 */
function readSettings(values) {
  return {
    lease_ms: values.duration('lease_ms'),
    max_deliveries: values.number('max_deliveries'),
    message_ttl_ms: values.duration('message_ttl_ms'),
    retry_backoff: readBackoff(values),
    max_length: values.number('max_length'),
    max_bytes: values.number('max_bytes'),
    overflow: /** @type {Overflow | undefined} */ (values.optional('overflow')),
    dead_letter_exchange: values.optional('dead_letter_exchange'),
    dead_letter_routing_key: values.optional('dead_letter_routing_key'),
    expires_ms: values.duration('expires_ms'),
  };
}

/** @param {Values} values */
function readBackoff(values) {
  const field = 'retry_backoff.initial_ms';
  const initial_ms = values.duration(field);
  const growth = { multiplier: values.number('retry_backoff.multiplier'), max_ms: values.duration('retry_backoff.max_ms') };
  if (initial_ms !== undefined) return { initial_ms, ...growth };
  // Emptying the first wait turns backoff off. Filling in only the others is a mistake.
  if (!values.edited(field) && (growth.multiplier ?? growth.max_ms) !== undefined) {
    throw new Problem('Growing waits need a first one.', { field });
  }
  return undefined;
}

/**
 * @param {VhostApi} api
 * @param {Queue} queue
 */
export function purgeQueue(api, { name, counts }) {
  /** @type {PurgeState[]} */
  const purgeable = ['ready', 'blocked', 'delayed', 'dead'];
  askToDestroy({
    title: `Purge ${name}?`,
    text: 'The messages are discarded for good, and not dead-lettered. Unacked ones stay.',
    verb: 'Purge messages',
    fields: purgeable.map(state => checkbox(state, `${LABELS[state]} (${count(counts[state])})`, { checked: state !== 'dead' })),
    async run(values) {
      const states = purgeable.filter(values.checked);
      if (states.length === 0) throw new Problem('Choose what to purge.');
      const { purged } = await api.purge(name, { states });
      return `Purged ${plural(purged, 'message')}.`;
    },
  });
}

/**
 * @param {VhostPage} page
 * @param {Queue} queue
 */
export function deleteQueue(page, queue) {
  askToDestroy({
    title: `Delete ${queue.name}?`,
    text: `This deletes the queue with its bindings and its ${plural(depthOf(queue), 'message')}, and cannot be undone.`,
    verb: 'Delete queue',
    async run() {
      await page.api.deleteQueue(queue.name);
      location.hash = page.link('queues');
      return `Deleted the queue ${queue.name}.`;
    },
  });
}
