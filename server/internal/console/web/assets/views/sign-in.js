import { h } from '../lib/dom.js';
import { duration } from '../lib/format.js';
import { hasCode } from '../lib/http.js';
import { SESSION_MS, signInWithPassword, signInWithToken } from '../lib/session.js';
import { passwordField, textField } from '../ui/fields.js';
import { form } from '../ui/form.js';

/**
 * Says that the tab is signed out, and then what became of its token.
 * @param {import('../lib/session.js').SignOut} signOut
 */
export function farewell({ revoking }) {
  const fate = h('span', {}, revoking ? 'Warren has not yet revoked the session’s token.' : 'The token that you brought is still good.');
  revoking?.then(() => fate.replaceChildren('The session’s token is revoked.'), () => {
    fate.className = 'alarming';
    fate.replaceChildren(`Warren could not revoke the session’s token, so it stays good for up to ${duration(SESSION_MS)}. `
      + 'You can revoke it on your own page.');
  });
  return h('span', { role: 'status' }, 'You are signed out. ', fate);
}

/**
 * A space around a name has nearly always been pasted by accident, but a name may have one.
 * @param {string} user
 * @param {string} password
 */
const signInAs = (user, password) => signInWithPassword(user.trim(), password).catch((error) => {
  if (user === user.trim() || !hasCode(error, 'unauthenticated')) throw error;
  return signInWithPassword(user, password);
});

/**
 * @param {string | Node} text why the user is here
 * @param {() => Promise<void>} signedIn
 */
export function signInView(text, signedIn) {
  const slot = h('div');
  const switcher = h('button', { type: 'button', class: 'link', onclick: () => show(!withToken) });
  let withToken = false;

  /** @param {boolean} useToken */
  function show(useToken) {
    withToken = useToken;
    const fields = withToken
      ? textField('token', 'Token', { type: 'password', required: true })
      : [
          textField('name', 'User', { required: true, autocomplete: 'username', 'data-verbatim': true }),
          passwordField('password', 'Password', 'current', { required: true }),
        ];
    slot.replaceChildren(form(fields, h('button', { type: 'submit', class: 'button primary' }, 'Sign in'), async (values) => {
      if (withToken) await signInWithToken(values.text('token'));
      else await signInAs(values.text('name'), values.text('password'));
      await signedIn();
    }));
    switcher.textContent = withToken ? 'Use a password instead' : 'Use a token instead';
    queueMicrotask(() => slot.querySelector('input')?.focus());
  }

  show(false);
  return frontDoor('Sign in to Warren', h('p', {}, text), slot, switcher);
}

/**
 * The frame of what is shown before the console itself.
 * @param {string} title
 * @param {...import('../lib/dom.js').Child} content
 */
export function frontDoor(title, ...content) {
  return h('main', { class: 'front-door' }, h('div', { class: 'card' },
    h('img', { src: 'assets/logo.svg', alt: '', width: 44, height: 44 }), h('h1', {}, title), ...content));
}
