// Signing in and out. A password is traded for a token that expires, and is not kept.

/** @import { Identity } from 'warren-api' */
import { brokerApi } from './api.js';
import { basicAuthorization, credentials, hasCode, Problem } from './http.js';

export const SESSION_MS = 12 * 60 * 60 * 1000;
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

/** Fired on `credentials` when the user signs out. */
export class SignOut extends Event {
  /** @param {Promise<void> | undefined} revoking settles once Warren has been told. A token that the user brought is left alone. */
  constructor(revoking) {
    super('ended');
    this.revoking = revoking;
  }
}

/**
 * The tab signs out at once, whether or not Warren can be told.
 * @param {Identity} identity
 */
export function signOut(identity) {
  const id = sessionTokenId();
  /** @param {unknown} error */
  const unlessRevoked = (error) => {
    if (!hasCode(error, 'unauthenticated')) throw error;
  };
  const revoking = id ? brokerApi().deleteToken(identity.name, id, `Bearer ${credentials.token()}`).catch(unlessRevoked) : undefined;
  sessionStorage.removeItem(TOKEN_ID_KEY);
  credentials.dispatchEvent(new SignOut(revoking));
}

/**
 * Shows the old password, since a token is not enough. The change ends the session, so the tab signs in again.
 * @param {string} user
 * @param {string} old
 * @param {string} password
 */
export function changePassword(user, old, password) {
  const changing = brokerApi().setUser(user, { password }, basicAuthorization(user, old));
  // If signing in fails, the next request finds that the session has ended.
  credentials.renewal = changing.then(() => (sessionTokenId() ? signInWithPassword(user, password) : undefined)).catch(() => {});
  return changing.then(() => credentials.renewal);
}
