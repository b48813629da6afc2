// A table that filters, sorts and pages in the browser, so that it draws few rows however many there are.

/** @import { Child } from '../lib/dom.js' */
import { h, render } from '../lib/dom.js';
import { compareNames, count } from '../lib/format.js';
import { currentRoute, rememberInAddress } from '../lib/routes.js';
import { emptyState, loading, pager, searchBox } from './parts.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => string | number} [sortBy]
 * @property {'wide' | 'number' | 'row-actions'} [kind] wide ones share the spare width; numbers sort largest first
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {Column<Row>[]} columns
 * @property {(row: Row) => string} key
 * @property {() => Node} empty
 * @property {{label: string, text: (row: Row) => string}} [filter] for a page's main table: its state goes in the address
 * @property {(row: Row) => boolean} [selected]
 * @property {(rows: Row[], filter: string) => void} [filtered] told which rows pass the filter, before they are drawn
 * @property {number} [pageSize]
 */

/** @template Row */
export class Table {
  #options;
  /** @type {Row[] | undefined} */
  #rows;
  #partial = false;
  #page = 0;
  #state;
  #body = h('div', {}, loading());
  #total = h('span', { class: 'muted' });
  #toolbar;

  /** @param {Options<Row>} options */
  constructor(options) {
    this.#options = options;
    const query = options.filter ? currentRoute().query : new URLSearchParams();
    // A sort is a column's title, after a minus for the reverse of its usual order.
    this.#state = { filter: query.get('filter') ?? '', sort: query.get('sort') ?? '' };
    this.#toolbar = options.filter && h('div', { class: 'toolbar', hidden: true },
      searchBox(options.filter.label, this.#state.filter, filter => this.#change({ filter })), this.#total);
    this.element = h('div', { class: 'table' }, this.#toolbar, this.#body);
  }

  /** @param {Row[]} rows */
  show(rows) {
    [this.#rows, this.#partial] = [rows, false];
    this.#draw();
  }

  /**
   * Shows the rows that have come so far, unless a whole set is there.
   * @param {Row[]} rows
   */
  preview(rows) {
    if (this.#rows && !this.#partial) return;
    [this.#rows, this.#partial] = [rows, true];
    this.#draw();
  }

  /** @param {{filter?: string, sort?: string}} change */
  #change(change) {
    Object.assign(this.#state, change);
    if (this.#options.filter) rememberInAddress(this.#state);
    this.#turnTo(0);
  }

  /** @param {number} page */
  #turnTo(page) {
    this.#page = page;
    this.#draw();
  }

  #draw() {
    const all = this.#rows ?? [];
    const rows = this.#sorted(this.#filtered(all));
    this.#options.filtered?.(rows, this.#state.filter);
    const total = rows.length < all.length ? `${count(rows.length)} of ${count(all.length)}` : `${count(all.length)} in all`;
    render(this.#total, this.#partial ? `Loading… ${count(all.length)} so far` : total);
    this.#toolbar?.toggleAttribute('hidden', all.length === 0);
    if (all.length === 0 && !this.#partial) render(this.#body, this.#options.empty());
    else if (rows.length > 0) render(this.#body, this.#pageOf(rows));
    else if (this.#partial) render(this.#body, loading());
    else render(this.#body, emptyState('search', 'Nothing matches', 'Try fewer letters, or other ones.'));
  }

  /** @param {Row[]} rows */
  #filtered(rows) {
    const words = this.#state.filter.toLowerCase().split(' ').filter(Boolean);
    return rows.filter(row => words.every(word => this.#options.filter?.text(row).toLowerCase().includes(word)));
  }

  /** @param {Row[]} rows */
  #sorted(rows) {
    for (const column of this.#options.columns) {
      const [sortBy, direction] = [column.sortBy, this.#direction(column)];
      if (!sortBy || !direction) continue;
      const sign = direction === 'ascending' ? 1 : -1;
      return rows.toSorted((first, second) => {
        const [a, b] = [sortBy(first), sortBy(second)];
        return sign * (typeof a === 'number' ? a - Number(b) : compareNames(a, String(b)));
      });
    }
    return rows;
  }

  /** @param {Column<Row>} column */
  #direction({ title, kind }) {
    const { sort } = this.#state;
    if (sort !== title && sort !== `-${title}`) return undefined;
    return (sort === title) === (kind === 'number') ? 'descending' : 'ascending';
  }

  /** @param {Row[]} rows */
  #pageOf(rows) {
    const { columns, key, selected, pageSize = 50 } = this.#options;
    const page = Math.min(this.#page, Math.ceil(rows.length / pageSize) - 1);
    const [first, end] = [page * pageSize, Math.min((page + 1) * pageSize, rows.length)];
    return [
      h('div', { class: 'scroll', 'data-key': 'rows' }, h('table', {},
        h('thead', {}, h('tr', {}, columns.map(column => this.#heading(column)))),
        h('tbody', {}, rows.slice(first, end).map(row =>
          h('tr', { 'data-key': key(row), 'aria-current': selected?.(row) || undefined },
            columns.map(column => h('td', { class: column.kind, 'data-title': column.title }, column.cell(row)))))))),
      rows.length > pageSize && pager(`${count(first + 1)}–${count(end)} of ${count(rows.length)}`,
        first > 0 ? () => this.#turnTo(page - 1) : undefined,
        end < rows.length ? () => this.#turnTo(page + 1) : undefined),
    ];
  }

  /** @param {Column<Row>} column */
  #heading(column) {
    const { title, kind, sortBy } = column;
    const onclick = () => this.#change({ sort: this.#state.sort === title ? `-${title}` : title });
    return h('th', { scope: 'col', class: kind, 'aria-sort': this.#direction(column) },
      sortBy ? h('button', { type: 'button', onclick }, title) : h('span', {}, title));
  }
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number, row: Row) => Child} cell
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, cell) {
  return { title, kind: 'number', sortBy: value, cell: row => cell(value(row), row) };
}

/**
 * @template Row
 * @param {(row: Row) => Child} cell
 * @returns {Column<Row>}
 */
export const actionsColumn = cell => ({ title: 'Actions', kind: 'row-actions', cell });
