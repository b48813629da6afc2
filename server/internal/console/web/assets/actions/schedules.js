// Dialogs that create, change, run and delete schedules.

/** @import { Schedule } from '../lib/api.js' */
/** @import { VhostPage } from '../pages.js' */
/** @import { Values } from '../ui/values.js' */
import { plural, VIEWERS_ZONE } from '../lib/format.js';
import { ifFound } from '../lib/http.js';
import { ask, askToDestroy, perform } from '../ui/dialog.js';
import { controlIn, durationField, fieldRow, nameField, selectField, showField, textField } from '../ui/fields.js';
import { alreadyExists } from './existing.js';
import { messageFields, readMessage, readPayload } from './publish.js';

/** @param {Partial<Schedule>} schedule */
function timetableFields({ cron, timezone = cron ? 'UTC' : VIEWERS_ZONE, every_ms }) {
  /** @param {string} prefix */
  const zones = async prefix =>
    ['UTC', ...Intl.supportedValuesOf('timeZone')].filter(zone => zone.toLowerCase().includes(prefix.toLowerCase()));
  const byClock = [
    textField('cron', 'Cron expression',
      { required: true, value: cron, placeholder: '30 2 * * *', class: 'mono', hint: 'Minute, hour, day, month, weekday.' }),
    nameField('timezone', 'Time zone', zones, { value: timezone, placeholder: 'UTC' }),
  ];
  const interval = durationField('every_ms', 'Every', every_ms, { required: true, placeholder: 'such as 15m', 'data-positive': true });
  const kind = selectField('kind', 'Runs', { cron: 'By the clock', interval: 'At an interval' },
    { value: every_ms ? 'interval' : 'cron', onchange: showKind });

  function showKind() {
    const isCron = controlIn(kind).value === 'cron';
    for (const field of byClock) showField(field, isCron);
    showField(interval, !isCron);
  }

  showKind();
  return fieldRow(kind, byClock, interval);
}

/** @param {Values} values */
const readTimetable = values =>
  ({ cron: values.optional('cron'), timezone: values.optional('timezone'), every_ms: values.duration('every_ms') });

/** @param {VhostPage} page */
export function createSchedule(page) {
  ask({
    title: 'New schedule',
    verb: 'Create schedule',
    fields: [
      textField('name', 'Name', { required: true, placeholder: 'nightly-report' }),
      timetableFields({}),
      ...messageFields(page, undefined, {}),
    ],
    async run(values) {
      const name = values.text('name');
      const message = { ...readMessage(values), ...readPayload(values) };
      // The same call replaces a schedule.
      if (await ifFound(page.api.schedule(name))) throw alreadyExists('schedule', name, page.link('schedules', name));
      await page.api.setSchedule(name, { ...readTimetable(values), exchange: values.text('exchange'), message });
      return { text: `Created the schedule ${name}.`, goTo: page.link('schedules', name) };
    },
  });
}

/**
 * @param {VhostPage} page
 * @param {Schedule} schedule
 */
export function editSchedule(page, schedule) {
  const { name } = schedule;
  ask({
    title: `Edit ${name}`,
    text: 'If you change the exchange or the message, you become its owner, and it publishes with your rights.',
    verb: 'Save schedule',
    fields: [timetableFields(schedule), ...messageFields(page, schedule.exchange, schedule.message)],
    async run(values) {
      const timetable = readTimetable(values);
      const message = { ...values.patch(readMessage(values)), ...['payload', 'format'].some(values.edited) && readPayload(values) };
      await page.api.updateSchedule(name, {
        ...values.edited('kind') ? timetable : values.patch(timetable),
        ...values.patch({ exchange: values.text('exchange') }),
        message: Object.keys(message).length > 0 ? message : undefined,
      });
      return `Saved the schedule ${name}.`;
    },
  });
}

/**
 * @param {VhostPage} page
 * @param {string} name
 * @param {boolean} paused
 */
export const pauseSchedule = (page, name, paused) => perform(`${paused ? 'Pause' : 'Resume'} ${name}`, async () => {
  await page.api.updateSchedule(name, { paused });
  return `${paused ? 'Paused' : 'Resumed'} the schedule ${name}.`;
});

/**
 * @param {VhostPage} page
 * @param {Schedule} schedule
 */
export function runSchedule(page, { name, exchange }) {
  ask({
    title: `Run ${name} now?`,
    text: `This publishes its message to ${exchange} once, and leaves its timetable alone.`,
    verb: 'Run now',
    run: async () => `Published to ${plural((await page.api.runSchedule(name)).queue_count, 'queue')}.`,
  });
}

/**
 * @param {VhostPage} page
 * @param {string} name
 */
export function deleteSchedule(page, name) {
  askToDestroy({
    title: `Delete ${name}?`,
    text: 'It publishes nothing more. The messages that it has published stay.',
    verb: 'Delete schedule',
    async run() {
      await page.api.deleteSchedule(name);
      return { text: `Deleted the schedule ${name}.`, goTo: page.link('schedules') };
    },
  });
}
