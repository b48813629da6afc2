// Signing in and out. A password is traded for a token that expires, and is not kept.

/** @import { Identity } from 'warren-api' */
import { brokerApi } from './api.js';
import { basicAuthorization, credentials, Problem } from './http.js';

const SESSION_MS = 12 * 60 * 60 * 1000;
const TOKEN_ID_KEY = 'warren.token-id';

/**
 * @param {string} user
 * @param {string} password
 */
export async function signInWithPassword(user, password) {
  // Warren knows a session by this description, and ends it when the password changes.
  const body = { description: 'Console session', expires_at: new Date(Date.now() + SESSION_MS).toISOString() };
  const { id, token = '' } = await brokerApi().createToken(user, body, basicAuthorization(user, password));
  credentials.keep(token);
  sessionStorage.setItem(TOKEN_ID_KEY, id);
}

/** @param {string} token */
export async function signInWithToken(token) {
  if (!/^[!-~]+$/.test(token)) throw new Problem('This is not a token.', { field: 'token' });
  await brokerApi().whoami(`Bearer ${token}`);
  credentials.keep(token);
  sessionStorage.removeItem(TOKEN_ID_KEY);
}

/** The id of the token that signing in made. A token that the user brought has none, and outlives the session. */
export const sessionTokenId = () => sessionStorage.getItem(TOKEN_ID_KEY);

/** @param {Identity} identity */
export async function signOut(identity) {
  const id = sessionTokenId();
  // The tab signs out even if Warren cannot be told. The token then lasts until it expires.
  if (id) await brokerApi().deleteToken(identity.name, id).catch(() => {});
  credentials.forget();
  sessionStorage.removeItem(TOKEN_ID_KEY);
  credentials.dispatchEvent(new Event('ended'));
}

/** @param {Identity} identity */
export const isAdministrator = identity => identity.tags.includes('administrator');
