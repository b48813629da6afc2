// Numbers, durations and times as people read them.

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const dateTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

const nearDay = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const lists = new Intl.ListFormat('en-GB');

export const VIEWERS_ZONE = dateTime.resolvedOptions().timeZone;

/** @type {[name: string, ms: number][]} */
const UNITS = [['d', 86_400_000], ['h', 3_600_000], ['m', 60_000], ['s', 1000], ['ms', 1]];

/** Orders names as people expect: job-2 comes before job-10. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;

/** @param {number} n */
export const count = n => whole.format(n);

/** @param {number} n */
export const compact = n => short.format(n);

/** @param {number} perSecond */
export const rate = perSecond => (perSecond < 100 ? tenths.format(perSecond) : count(Math.round(perSecond)));

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} time */
export const timestamp = time => dateTime.format(new Date(time));

/**
 * A time in the viewer's zone, such as "tomorrow at 2:30 AM".
 * @param {string} time
 */
export function inWords(time) {
  const [then, now] = [new Date(time), new Date()];
  /** @param {Date} date */
  const dayOf = date => Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) / 86_400_000;
  const days = dayOf(then) - dayOf(now);
  const year = then.getFullYear() === now.getFullYear() ? undefined : 'numeric';
  const day = Math.abs(days) <= 1
    ? nearDay.format(days, 'day')
    : then.toLocaleDateString(undefined, { weekday: 'long', day: 'numeric', month: 'long', year });
  return `${day} at ${then.toLocaleTimeString(undefined, { timeStyle: then.getSeconds() > 0 ? 'medium' : 'short' })}`;
}

/**
 * Joins words with "and", and counts those that are too many to read.
 * @param {string[]} words
 */
export function listed(words, most = 5) {
  return lists.format(words.length > most + 1 ? [...words.slice(0, most), `${count(words.length - most)} more`] : words);
}

/**
 * Users' text for a place that has one line.
 * @param {string} text
 */
export const oneLine = text => text.replace(/[\n\v\f\r\u0085\u2028\u2029]+[ \t]*/g, ' ↵ ');

/**
 * A duration, rounded down to its largest unit.
 * @param {number} ms
 */
export function age(ms) {
  const [name, size] = UNITS.find(([, size]) => size > 1 && ms >= size) ?? ['s', 1000];
  return ms < 1000 ? '<1s' : `${Math.floor(ms / size)}${name}`;
}

/** @param {string} time */
export function relative(time) {
  const ms = Date.parse(time) - Date.now();
  if (Math.abs(ms) < 1000) return 'now';
  return ms > 0 ? `in ${age(ms)}` : `${age(-ms)} ago`;
}

/**
 * An exact duration, which `parseDuration` reads back.
 * @param {number} ms
 */
export function duration(ms) {
  const [name, size] = UNITS.find(([, size]) => ms >= size && ms % size === 0) ?? ['ms', 1];
  return `${ms / size}${name}`;
}

/**
 * Reads "1.5s", "2 h" or "1m30s" as milliseconds. A bare number is refused: people disagree on its unit.
 * @param {string} text
 */
export function parseDuration(text) {
  const part = /(\d+(?:\.\d+)?)\s*(ms|[dhms])\s*/gi;
  const trimmed = text.trim();
  if (trimmed === '0') return 0;
  if (trimmed.replace(part, '') !== '') throw new Error('Give a number and a unit, such as 500ms, 30s, 5m, 2h or 7d.');
  const sizes = new Map(UNITS);
  let ms = 0;
  for (const [, n, unit] of trimmed.matchAll(part)) ms += Number(n) * (sizes.get(unit.toLowerCase()) ?? 0);
  return Math.round(ms);
}

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${tenths.format(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {unknown} error */
export const explain = error => (error instanceof Error ? error.message : String(error));
