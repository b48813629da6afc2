// Dialogs that make and remove bindings.

/** @import { DestinationType } from 'warren-api' */
/** @import { Binding, VhostApi } from '../lib/api.js' */
/** @import { VhostPage } from '../pages.js' */
import { vhostApi } from '../lib/api.js';
import { falloutOfRemoving } from '../lib/fallout.js';
import { Problem } from '../lib/http.js';
import { latest } from '../lib/live.js';
import { ask, askToDestroy } from '../ui/dialog.js';
import { controlIn, fieldRow, nameField, selectField, showField, textArea, textField } from '../ui/fields.js';
import { textOf } from '../ui/values.js';

/**
 * @param {VhostApi} api
 * @param {{source?: string, destination?: string}} known
 */
export function bind(api, { source, destination }) {
  const from = nameField('source', 'From exchange', prefix => api.names('exchanges', prefix), { required: true, value: source });
  const kind = selectField('destination_type', 'Which is', { queue: 'a queue', exchange: 'an exchange' });
  /** @param {string} prefix */
  const lookUp = prefix => api.names(controlIn(kind).value === 'queue' ? 'queues' : 'exchanges', prefix);
  const key = textField('routing_key', 'Binding key',
    { hint: 'For a topic exchange, * stands for one word and # for any number of words.' });
  const headers = textArea('arguments', 'Headers to match',
    { placeholder: '{"x-match": "all", "format": "pdf"}', hint: 'A headers exchange ignores keys. Write {} to match every message.' });

  /**
   * Shows only the field that the exchange routes by. A key that it ignores would let every message through.
   * @param {string} [type]
   */
  function showRule(type) {
    showField(key, type !== 'headers' && type !== 'fanout');
    showField(headers, type === 'headers');
  }

  const readType = async () => (await api.exchange(textOf(controlIn(from)))).type;
  const followSource = latest(readType, showRule, () => showRule());
  from.addEventListener('input', followSource);
  showField(key, !source);
  showField(headers, false);
  followSource();
  ask({
    title: 'New binding',
    verb: 'Bind',
    fields: [
      from,
      fieldRow(nameField('destination', 'To', lookUp, { required: true, value: destination, autofocus: Boolean(source) }), kind),
      key, headers,
    ],
    async run(values) {
      const ends = { source: values.text('source'), destination: values.text('destination') };
      const [type, rules] = [await readType(), values.json('arguments')];
      showRule(type);
      if (type === 'headers' && !rules) throw new Problem('Give the headers to match.', { field: 'arguments' });
      const isNew = await api.bind({
        ...ends,
        destination_type: /** @type {DestinationType} */ (values.text('destination_type')),
        ...type === 'headers' ? { arguments: rules } : { routing_key: type === 'fanout' ? '' : values.text('routing_key') },
      });
      if (!isNew) throw new Problem('This binding already exists.');
      return `Bound ${ends.destination} to ${ends.source}.`;
    },
  });
}

/**
 * @param {VhostPage} page
 * @param {Binding} binding
 */
export function unbind(page, { id, source, destination, routing_key }) {
  askToDestroy({
    title: `Unbind ${destination}?`,
    verb: 'Unbind',
    forecast: async (_, signal) => ({
      lines: [
        `It will no longer get messages from ${source} by ${routing_key ? `the key ${routing_key}` : 'this binding'}.`,
        ...await falloutOfRemoving(vhostApi(page.vhost, signal), { binding: id }),
      ],
    }),
    async run() {
      await page.api.unbind(id);
      return `Unbound ${destination} from ${source}.`;
    },
  });
}
