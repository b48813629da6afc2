import { Problem } from '../lib/http.js';

/**
 * The refusal of a dialog that was to make something new.
 * @param {string} kind
 * @param {string} name
 * @param {string} href
 */
export const alreadyExists = (kind, name, href) =>
  new Problem(`This ${kind} already exists, and was left as it is.`, { field: 'name', link: { label: `Open ${name}`, href } });
