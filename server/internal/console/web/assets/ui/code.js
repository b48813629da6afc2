// Blocks of JSON and commands.

import { h } from '../lib/dom.js';
import { depthChange, tokens } from '../lib/json.js';
import { iconButton } from './parts.js';
import { toast, toastFailure } from './toast.js';

const DEEPEST_INDENT = 32;

/**
 * Indents and colours JSON, or the start of some, and changes no value.
 * @param {string} text
 */
export function highlightJSON(text) {
  const all = Array.from(tokens(text), ({ token }) => token);
  let depth = 0;
  return all.flatMap((token, i) => {
    const [previous = '', next] = [all[i - 1], all[i + 1]];
    depth += depthChange(previous) > 0 ? 1 : 0;
    depth -= depthChange(token) < 0 ? 1 : 0;
    // An empty object or array stays on one line.
    const breaks = previous === ',' || (depthChange(previous) > 0) !== (depthChange(token) < 0);
    const space = breaks ? `\n${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}` : (previous === ':' ? ' ' : '');
    if (/^[{}[\]:,]$/.test(token)) return [space + token];
    const kind = token.startsWith('"') ? (next === ':' ? 'key' : 'string') : 'literal';
    return [space, h('span', { class: `json-${kind}` }, token)];
  });
}

/**
 * @param {string} label
 * @param {import('../lib/dom.js').Child} content
 */
export const codeBlock = (label, content) =>
  h('pre', { class: 'code', tabindex: 0, role: 'group', 'aria-label': label }, content);

/**
 * @param {string} label what is copied
 * @param {string} text
 */
export function copyButton(label, text) {
  return iconButton(`Copy ${label}`, 'copy', async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast(`Copied the ${label}.`);
    } catch {
      toastFailure(`Copy ${label}`, 'The browser does not let this page copy. Select the text instead.');
    }
  });
}

/**
 * @param {string} label
 * @param {string} text
 */
export const copyable = (label, text) =>
  h('div', { class: 'copyable' }, codeBlock(label, text), copyButton(label, text));
