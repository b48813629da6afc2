// The form that narrows a list of messages.

/** @import { Search } from '../lib/api.js' */
import { h, render } from '../lib/dom.js';
import { controlIn, localTime, moreFields, prefill, selectField, textField, timeField } from './fields.js';
import { form } from './form.js';
import { icon } from './icons.js';
import { ENDINGS } from './message.js';
import { button } from './parts.js';

/** @type {Record<keyof Search, string>} */
const LABELS = {
  message_id: 'Message id', contains: 'Payload contains', ordering_key: 'Ordering key', routing_key: 'Routing key', type: 'Type',
  correlation_id: 'Correlation id', header: 'Header', error_contains: 'Error contains', published_after: 'Published after',
  published_before: 'Published before', outcome: 'Outcome', finished_after: 'Finished after', finished_before: 'Finished before',
};
const ALWAYS_SHOWN = 2;

export const SEARCH_FIELDS = /** @type {(keyof Search)[]} */ (Object.keys(LABELS));

/** @param {string} name */
const isTime = name => /_(after|before)$/.test(name);

/** @param {keyof Search} name */
function fieldFor(name) {
  if (name === 'outcome') return selectField(name, LABELS[name], { '': 'any', ...Object.fromEntries(ENDINGS) });
  if (isTime(name)) return timeField(name, LABELS[name]);
  return textField(name, LABELS[name], { placeholder: name === 'header' ? 'name:value' : undefined });
}

/** @param {(search: Search) => Promise<unknown>} find it throws if the search is at fault */
export function searchForm(find) {
  const fields = SEARCH_FIELDS.map(fieldFor);
  const more = moreFields('More filters', fields.slice(ALWAYS_SHOWN));
  const buttons = h('div', { class: 'actions' });
  const element = form([h('div', { class: 'search-row' }, fields.slice(0, ALWAYS_SHOWN), buttons), more], undefined, (values) => {
    element.ariaBusy = null; // a new search replaces one that is still running
    return find(Object.fromEntries(SEARCH_FIELDS
      .map(name => [name, isTime(name) ? values.time(name) : values.optional(name)]).filter(([, value]) => value)));
  });
  element.classList.add('message-search');
  element.role = 'search';
  return {
    element,
    /** @param {Search} search the one in force */
    show(search) {
      SEARCH_FIELDS.forEach((name, i) => {
        const value = search[name] ?? '';
        prefill(fields[i], controlIn(fields[i]).value = isTime(name) ? localTime(value) : value);
        more.open ||= i >= ALWAYS_SHOWN && value !== '';
      });
      const clear = () => {
        for (const notice of element.querySelectorAll('.notice')) notice.remove();
        find({});
      };
      render(buttons, h('button', { type: 'submit', class: 'button' }, icon('search'), 'Search'),
        Object.keys(search).length > 0 && button('Clear', clear));
    },
  };
}
