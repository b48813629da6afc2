// Users' JSON is handled as text. Parsing it would round big integers, reorder keys and drop repeated ones.

/** JSON text that `stringify` writes as it is. */
export class RawJSON {
  /**
   * @param {string} text
   * @throws {SyntaxError}
   */
  constructor(text) {
    JSON.parse(text);
    this.text = text.trim();
  }
}

/**
 * Writes a request's body, whose objects may have fields that are RawJSON.
 * @param {unknown} value
 * @returns {string}
 */
export function stringify(value) {
  if (value instanceof RawJSON) return value.text;
  if (value?.constructor !== Object) return JSON.stringify(value);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) => `${JSON.stringify(name)}:${stringify(member)}`);
  return `{${members.join(',')}}`;
}

/**
 * Splits valid JSON into strings, punctuation and other values, and leaves out the space between them.
 * @param {string} text
 */
export function* tokens(text) {
  const opening = /[{}[\]:,"]|[^\s{}[\]:,"]+/g;
  for (let match; (match = opening.exec(text));) {
    if (match[0] === '"') {
      let end = opening.lastIndex;
      while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
      opening.lastIndex = end + 1;
    }
    yield { token: text.slice(match.index, opening.lastIndex), start: match.index, end: opening.lastIndex };
  }
}

/** @param {string} token */
export function depthChange(token) {
  if (token === '{' || token === '[') return 1;
  return token === '}' || token === ']' ? -1 : 0;
}

/** @typedef {{fields: string[], depth: number}} RawFields the fields of an answer's own object have the depth 1 */

/**
 * Parses an answer, but leaves some fields as JSON text, with any space around it.
 * @param {string} text
 * @param {RawFields} raw
 * @returns {unknown}
 */
export function parseExcept(text, { fields, depth: fieldDepth }) {
  const keys = fields.map(field => JSON.stringify(field));
  let quoted = '';
  let copied = 0;
  let depth = 0;
  let previous = '';
  let inField = false;
  for (const { token, start, end } of tokens(text)) {
    if (depth === fieldDepth && token === ':' && keys.includes(previous)) {
      quoted += text.slice(copied, end);
      [copied, inField] = [end, true];
    } else if (depth === fieldDepth && inField && (token === ',' || token === '}')) {
      quoted += JSON.stringify(text.slice(copied, start));
      [copied, inField] = [start, false];
    }
    depth += depthChange(token);
    previous = token;
  }
  return JSON.parse(quoted + text.slice(copied));
}
