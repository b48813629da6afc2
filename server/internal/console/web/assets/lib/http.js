// Requests to the public API, with the credentials of this browser tab.

import { parseExcept, stringify } from './json.js';

const TOKEN_KEY = 'warren.token';
const READ_TIMEOUT_MS = 60_000;

/** An error answer, or a value that is refused before it is sent. */
export class Problem extends Error {
  /**
   * @param {string} detail
   * @param {Partial<import('warren-api').Problem> & {link?: {label: string, href: string}}} [about]
   */
  constructor(detail, { code, field, link, would_discard = 0, would_erase = 0 } = {}) {
    super(detail);
    this.code = code;
    this.field = field;
    this.link = link;
    this.loss = { dropped: would_discard - would_erase, erased: would_erase };
  }
}

/**
 * @param {unknown} error
 * @param {...import('warren-api').ProblemCode} codes
 */
export const hasCode = (error, ...codes) => error instanceof Problem && codes.some(code => code === error.code);

/**
 * What a read finds, or undefined if there is no such thing.
 * @template T
 * @param {Promise<T>} reading
 */
export const ifFound = reading => reading.catch((error) => {
  if (!hasCode(error, 'not_found')) throw error;
  return undefined;
});

/** The tab's bearer token. It fires `ended` when the server no longer takes it. */
export const credentials = Object.assign(new EventTarget(), {
  token: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} token */
  keep: token => sessionStorage.setItem(TOKEN_KEY, token),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
  /** Pending while the token is being replaced. */
  renewal: Promise.resolve(),
});

/**
 * @param {string} user
 * @param {string} password
 */
export function basicAuthorization(user, password) {
  return `Basic ${btoa(String.fromCodePoint(...new TextEncoder().encode(`${user}:${password}`)))}`;
}

/**
 * A template tag that encodes each value as one path segment.
 * @param {TemplateStringsArray} literals
 * @param {...string} names
 */
export function path(literals, ...names) {
  // The browser would resolve these, encoded or not, and the request would go to the parent.
  const unusable = names.find(name => ['', '.', '..'].includes(name));
  if (unusable !== undefined) throw new Problem(`A name cannot be "${unusable}".`, { field: 'name' });
  return String.raw(literals, ...names.map(encodeURIComponent));
}

/**
 * @typedef {object} Options
 * @property {Record<string, string | undefined>} [query]
 * @property {object} [body]
 * @property {string} [authorization] stands in for the tab's token
 * @property {import('./json.js').RawFields} [raw] the fields of the answer to leave as JSON text
 * @property {number} [timeoutMs] by default a read has a minute, and a change waits for its answer
 * @property {AbortSignal} [signal]
 */

/**
 * @template T
 * @param {string} method
 * @param {string} target relative to /v1/
 * @param {Options} [options]
 * @returns {Promise<T>}
 */
export async function request(method, target, options = {}) {
  const { text } = await succeed(method, target, options);
  if (options.raw) return /** @type {T} */ (parseExcept(text, options.raw));
  return text ? JSON.parse(text) : /** @type {T} */ (undefined);
}

/**
 * Declares something, and tells whether it is new.
 * @param {'PUT' | 'POST'} method
 * @param {string} target
 * @param {object} [body]
 */
export async function declare(method, target, body) {
  try {
    return (await succeed(method, target, { body })).response.status === 201;
  } catch (error) {
    // A PUT is refused in these ways when it exists with other settings, or as a channel's own.
    if (method === 'PUT' && hasCode(error, 'conflict', 'resource_locked')) return false;
    throw error;
  }
}

/**
 * @param {string} method
 * @param {string} target
 * @param {Options} options
 * @returns {ReturnType<typeof exchange>}
 */
async function succeed(method, target, options) {
  const token = credentials.token();
  const { response, text } = await exchange(method, target, options);
  if (response.ok) return { response, text };
  if (response.status === 401 && !options.authorization) {
    await credentials.renewal;
    if (credentials.token() === token) credentials.dispatchEvent(new Event('ended'));
    else if (method === 'GET') return succeed(method, target, options);
  }
  throw toProblem(response, text);
}

/**
 * @param {string} method
 * @param {string} target
 * @param {Options} options
 */
async function exchange(method, target, { query = {}, body, authorization, signal, timeoutMs }) {
  // Relative to the page, which a proxy may serve under a prefix.
  const url = new URL(`v1/${target}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, value);
  }
  // With X-Requested-With, a 401 does not bring up the browser's own password dialog.
  const headers = new Headers({ 'X-Requested-With': 'fetch' });
  const token = credentials.token();
  if (authorization || token) headers.set('Authorization', authorization ?? `Bearer ${token}`);
  if (body) headers.set('Content-Type', 'application/json');
  const reading = method === 'GET';
  const limits = [signal ?? [], reading || timeoutMs ? AbortSignal.timeout(timeoutMs ?? READ_TIMEOUT_MS) : []].flat();
  try {
    const response = await fetch(url, {
      method, headers, body: body && stringify(body), cache: 'no-store', signal: AbortSignal.any(limits),
    });
    return { response, text: await response.text() };
  } catch {
    signal?.throwIfAborted();
    throw new Problem(`Warren does not answer.${reading ? '' : ' The request may or may not have been applied.'}`);
  }
}

/**
 * @param {Response} response
 * @param {string} text
 */
function toProblem(response, text) {
  if (!response.headers.get('Content-Type')?.startsWith('application/problem+json')) {
    return new Problem(`Something between this browser and Warren answered with status ${response.status}.`);
  }
  /** @type {import('warren-api').Problem} */
  const problem = JSON.parse(text);
  return new Problem(problem.detail, problem);
}
