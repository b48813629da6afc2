// The counts of a vhost or a queue, and live charts of its rates and depth.

/** @import { Counts, MessageState } from 'warren-api' */
/** @import { Sample } from '../lib/history.js' */
import { h, render, svg } from '../lib/dom.js';
import { compact, count, duration, rate } from '../lib/format.js';
import { HISTORY_MS } from '../lib/history.js';
import { HELD_STATES } from '../lib/messages.js';
import { card } from './parts.js';

/** @typedef {Exclude<keyof Sample, 'time'>} Measure also the name of its colour class */

/** @type {Record<Measure, string>} */
export const LABELS = {
  ready: 'Ready', blocked: 'Blocked', unacked: 'Unacked', delayed: 'Delayed', dead: 'Dead', done: 'Done',
  published: 'Published', delivered: 'Delivered',
};

/** @type {MessageState[]} */
export const STATES = [...HELD_STATES, 'done'];

const MEANINGS = {
  ready: 'waiting for a worker', blocked: 'behind their key', unacked: 'being worked on',
  delayed: 'waiting for their time', dead: 'parked until redriven', done: 'kept as history',
};
const SPANS_MS = [30_000, 60_000, 120_000, HISTORY_MS];

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 */
export function tile(label, value, note, tone = '') {
  return h('div', { class: `tile ${tone}` },
    h('dt', {}, tone && h('i', { class: 'dot' }), label), h('dd', {}, h('b', {}, value), h('span', {}, note)));
}

/** @param {Counts} counts */
export const countTiles = (counts, withHistory = counts.done > 0) =>
  (withHistory ? STATES : HELD_STATES).map(state => tile(LABELS[state], count(counts[state]), MEANINGS[state], state));

/** The rate and depth charts, side by side. */
export function activityCharts() {
  const charts = [
    chart('Messages a second', ['published', 'delivered'], rate),
    chart('Depth', ['ready', 'blocked', 'unacked', 'delayed'], count),
  ];
  return {
    element: h('div', { class: 'columns' }, charts.map(each => each.element)),
    /** @param {Sample[]} samples */
    show: samples => charts.forEach(each => each.show(samples)),
  };
}

/**
 * @param {string} title
 * @param {Measure[]} measures
 * @param {(value: number) => string} format
 */
function chart(title, measures, format) {
  /** @type {Sample[]} */
  let samples = [];
  /** @type {number | undefined} where the pointer is, from 0 at the left to 100 */
  let pointer;
  const legend = h('ul', { class: 'legend' });
  const plot = h('div', {
    class: 'plot', role: 'img', 'aria-label': `A chart of: ${title}. The legend has the latest values.`,
    onpointermove(event) {
      const { left, width } = plot.getBoundingClientRect();
      pointer = 100 * (/** @type {PointerEvent} */ (event).clientX - left) / width;
      draw();
    },
    onpointerleave() {
      pointer = undefined;
      draw();
    },
  });

  function draw() {
    const scale = scaleOf(samples, measures);
    const at = pointer ?? 100;
    const marked = samples.toSorted((a, b) => Math.abs(scale.x(a) - at) - Math.abs(scale.x(b) - at)).at(0);
    render(legend, measures.map((measure) => {
      const value = marked?.[measure];
      return h('li', { class: measure },
        h('i', { class: 'dot' }), LABELS[measure], h('b', {}, value === undefined ? '–' : format(value)));
    }));
    render(plot,
      axes(scale),
      samples.length < 3 && h('p', {}, 'Taking the first readings…'),
      svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none' },
        measures.toReversed().map(measure => series(samples, measure, scale))),
      marked && h('div', { class: pointer === undefined ? 'marker' : 'marker pointed', style: `left:${scale.x(marked)}%` },
        measures.toReversed().map((measure) => {
          const value = marked[measure];
          return value !== undefined && h('i', { class: `dot ${measure}`, style: `top:${scale.y(value)}%` });
        })));
  }

  draw();
  return {
    element: card(title, legend, plot),
    /** @param {Sample[]} latest */
    show(latest) {
      samples = latest;
      draw();
    },
  };
}

/**
 * Maps samples to percentages of the plot, which widens its span of time as history builds up.
 * @param {Sample[]} samples
 * @param {Measure[]} measures
 */
function scaleOf(samples, measures) {
  const now = samples.at(-1)?.time ?? 0;
  const span = SPANS_MS.find(ms => ms >= now - (samples[0]?.time ?? 0)) ?? HISTORY_MS;
  const highest = Math.max(4, ...samples.flatMap(sample => measures.map(measure => sample[measure] ?? 0)));
  const magnitude = 10 ** Math.floor(Math.log10(highest));
  const top = magnitude * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find(step => step * magnitude >= highest) ?? 10);
  return {
    span,
    top,
    x: (/** @type {Sample} */ sample) => 100 - 100 * (now - sample.time) / span,
    y: (/** @type {number} */ value) => 100 - 100 * value / top,
  };
}

/** @param {ReturnType<typeof scaleOf>} scale */
function axes({ top, span }) {
  return [
    h('div', { class: 'grid' }, [top, top / 2, 0].map(value => h('div', {}, h('span', {}, compact(value))))),
    h('div', { class: 'times' },
      [`${duration(span)} ago`, `${duration(span / 2)} ago`, 'now'].map(text => h('span', {}, text))),
  ];
}

/**
 * @param {Sample[]} samples
 * @param {Measure} measure
 * @param {ReturnType<typeof scaleOf>} scale
 */
function series(samples, measure, { x, y }) {
  const known = samples.filter(sample => sample[measure] !== undefined);
  if (known.length < 2) return undefined;
  const line = `M${known.map(sample => `${x(sample).toFixed(2)} ${y(sample[measure] ?? 0).toFixed(2)}`).join('L')}`;
  return svg('g', { class: measure },
    svg('path', { class: 'area', d: `${line}V100H${x(known[0]).toFixed(2)}z` }),
    svg('path', { class: 'line', d: line }));
}
