// The settings of a queue that can be edited, as fields.

/** @import { DeclareQueueRequest, Overflow, Queue } from 'warren-api' */
/** @import { VhostApi } from '../lib/api.js' */
/** @import { Values } from '../ui/values.js' */
import { Problem } from '../lib/http.js';
import { durationField, fieldRow, nameField, numberField, selectField, textField } from '../ui/fields.js';

/**
 * @param {VhostApi} api
 * @param {Partial<Queue>} queue
 */
export function settingFields(api, queue) {
  const { retry_backoff: backoff, rate_limit: rate } = queue;
  const unlimited = { placeholder: 'unlimited' };
  return [
    fieldRow(
      durationField('lease_ms', 'Lease', queue.lease_ms, { placeholder: '30s' }),
      numberField('max_deliveries', 'Most deliveries', queue.max_deliveries, unlimited),
      durationField('message_ttl_ms', 'Message time to live', queue.message_ttl_ms, unlimited)),
    fieldRow(
      durationField('retry_backoff.initial_ms', 'First retry after', backoff?.initial_ms,
        { placeholder: 'at once', 'data-positive': true }),
      numberField('retry_backoff.multiplier', 'Multiply each wait by', backoff?.multiplier, { placeholder: '2' }),
      durationField('retry_backoff.max_ms', 'Longest wait', backoff?.max_ms, unlimited)),
    fieldRow(
      numberField('max_length', 'Most messages', queue.max_length, unlimited),
      numberField('max_bytes', 'Most bytes', queue.max_bytes, unlimited),
      selectField('overflow', 'When full', { '': 'The default', 'reject-publish': 'Refuse new ones', 'drop-head': 'Drop the oldest' },
        { value: queue.overflow })),
    fieldRow(
      numberField('rate_limit.messages', 'Rate limit', rate?.messages, { ...unlimited, 'data-positive': true }),
      durationField('rate_limit.per_ms', 'In each period of', rate?.per_ms, { placeholder: 'such as 1m', 'data-positive': true }),
      numberField('rate_limit.burst', 'Largest burst', rate?.burst, { placeholder: 'a tenth of the limit' })),
    fieldRow(
      numberField('max_unacked', 'Most unacked', queue.max_unacked, unlimited),
      numberField('max_unacked_per_key', 'Most unacked per key', queue.max_unacked_per_key, { placeholder: '1' }),
      durationField('retain_ms', 'Keep history for', queue.retain_ms, { placeholder: 'no history' })),
    fieldRow(
      nameField('dead_letter_exchange', 'Dead-letter exchange', prefix => api.names('exchanges', prefix),
        { value: queue.dead_letter_exchange, placeholder: 'none' }),
      textField('dead_letter_routing_key', 'Dead-letter key', { value: queue.dead_letter_routing_key, placeholder: 'unchanged' }),
      durationField('expires_ms', 'Delete if unused for', queue.expires_ms, { placeholder: 'never' })),
  ];
}

/**
 * @param {Values} values
 * @returns {DeclareQueueRequest}
 */
export function readSettings(values) {
  return {
    lease_ms: values.duration('lease_ms'),
    max_deliveries: values.number('max_deliveries'),
    message_ttl_ms: values.duration('message_ttl_ms'),
    retry_backoff: readBackoff(values),
    max_length: values.number('max_length'),
    max_bytes: values.number('max_bytes'),
    overflow: /** @type {Overflow | undefined} */ (values.optional('overflow')),
    rate_limit: readRate(values),
    max_unacked: values.number('max_unacked'),
    max_unacked_per_key: values.number('max_unacked_per_key'),
    retain_ms: values.duration('retain_ms'),
    dead_letter_exchange: values.optional('dead_letter_exchange'),
    dead_letter_routing_key: values.optional('dead_letter_routing_key'),
    expires_ms: values.duration('expires_ms'),
  };
}

/**
 * Emptying the first field of a group turns the group off. Filling in only the others is a mistake.
 * @param {Values} values
 * @param {string} field the first, which is empty
 * @param {object} others
 * @param {string} advice
 */
function turnedOff(values, field, others, advice) {
  if (!values.edited(field) && Object.values(others).some(value => value !== undefined)) throw new Problem(advice, { field });
  return undefined;
}

/** @param {Values} values */
function readBackoff(values) {
  const initial_ms = values.duration('retry_backoff.initial_ms');
  const growth = { multiplier: values.number('retry_backoff.multiplier'), max_ms: values.duration('retry_backoff.max_ms') };
  if (initial_ms === undefined) return turnedOff(values, 'retry_backoff.initial_ms', growth, 'Growing waits need a first one.');
  return { initial_ms, ...growth };
}

/** @param {Values} values */
function readRate(values) {
  const messages = values.number('rate_limit.messages');
  const [per_ms, burst] = [values.duration('rate_limit.per_ms'), values.number('rate_limit.burst')];
  if (messages === undefined) return turnedOff(values, 'rate_limit.messages', { per_ms, burst }, 'Give the number of deliveries.');
  if (per_ms === undefined) throw new Problem('A rate limit needs a period, such as 1s or 1m.', { field: 'rate_limit.per_ms' });
  return { messages, per_ms, burst };
}
