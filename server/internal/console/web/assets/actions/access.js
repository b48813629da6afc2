// Dialogs that manage vhosts, users and tokens.

/** @import { Identity, Token, User } from 'warren-api' */
import { brokerApi, vhostApi } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { sum } from '../lib/fallout.js';
import { plural } from '../lib/format.js';
import { basicAuthorization, hasCode, ifFound, Problem } from '../lib/http.js';
import { isAdministrator } from '../lib/rights.js';
import { link, vhostLink } from '../lib/routes.js';
import { changePassword, sessionTokenId } from '../lib/session.js';
import { copyable } from '../ui/code.js';
import { ask, askToDestroy, openDialog } from '../ui/dialog.js';
import { checkbox, durationField, passwordField, textField } from '../ui/fields.js';
import { button } from '../ui/parts.js';
import { alreadyExists } from './existing.js';

const broker = brokerApi();

const TAGS = {
  administrator: 'Has every right, and manages vhosts, users and permissions.',
  monitoring: 'Sees all topology, counts and metrics, but no payloads.',
};

export function declareVhost() {
  ask({
    title: 'New vhost',
    text: 'A vhost is a broker of its own, with its own queues, exchanges and permissions.',
    verb: 'Create vhost',
    fields: textField('name', 'Name', { required: true, placeholder: 'staging' }),
    async run(values) {
      const name = values.text('name');
      if (!await broker.declareVhost(name)) throw alreadyExists('vhost', name, vhostLink(name, ['overview']));
      return `Declared the vhost ${name}.`;
    },
  });
}

/** @param {string} name */
export function deleteVhost(name) {
  askToDestroy({
    title: `Delete ${name}?`,
    text: 'This deletes the vhost with all its exchanges, schedules and permissions, and cannot be undone.',
    verb: 'Delete vhost',
    fields: textField('name', 'Type its name to confirm', { required: true }),
    async forecast(_, signal) {
      const { queues, counts } = await vhostApi(name, signal).overview();
      return { lines: [`It also deletes ${plural(queues, 'queue')}, with ${plural(sum(Object.values(counts)), 'message')}.`] };
    },
    async run(values) {
      if (values.text('name').trim() !== name.trim()) throw new Problem('That is not its name.', { field: 'name' });
      await broker.deleteVhost(name);
      return `Deleted the vhost ${name}.`;
    },
  });
}

/** @param {string[]} tags */
const tagFields = tags => Object.entries(TAGS).map(([tag, hint]) => checkbox(tag, tag, { hint, checked: tags.includes(tag) }));

export function createUser() {
  ask({
    title: 'New user',
    verb: 'Create user',
    fields: [
      textField('name', 'Name', { required: true, placeholder: 'billing' }),
      passwordField('password', 'Password', 'new', { hint: 'Without one, the user signs in only with a token.' }),
      ...tagFields([]),
    ],
    async run(values) {
      const name = values.text('name');
      // The same call updates, and would replace an existing user's password and tags.
      if (await ifFound(broker.user(name))) throw alreadyExists('user', name, link(['users', name]));
      await broker.setUser(name, { password: values.optional('password'), tags: Object.keys(TAGS).filter(values.checked) });
      return { text: `Created the user ${name}.`, goTo: link(['users', name]) };
    },
  });
}

/**
 * @param {User} user
 * @param {boolean} withPassword
 */
export function editUser({ name, tags }, withPassword) {
  ask({
    title: `Edit ${name}`,
    verb: 'Save user',
    fields: [
      withPassword && passwordField('password', 'Password', 'new', { hint: 'Leave it empty to keep the present one.' }),
      ...tagFields(tags),
    ],
    async run(values) {
      // The call replaces all tags, and would bring back a user who has been deleted.
      const { tags: present } = await broker.user(name);
      const toggled = Object.keys(TAGS).filter(values.edited);
      await broker.setUser(name, {
        password: values.optional('password'),
        tags: toggled.length > 0 ? [...present.filter(tag => !toggled.includes(tag)), ...toggled.filter(values.checked)] : undefined,
      });
      return `Saved the user ${name}.`;
    },
  });
}

/**
 * @param {string} field
 * @returns {(error: unknown) => never}
 */
const blameWrongPassword = field => (error) => {
  throw hasCode(error, 'unauthenticated') ? new Problem('That is not your password.', { field }) : error;
};

/** @param {string} name */
export function changeOwnPassword(name) {
  ask({
    title: 'Change your password',
    text: 'Your other console sessions end. Your tokens stay good.',
    verb: 'Change password',
    fields: [
      passwordField('current', 'Current password', 'current', { required: true }),
      passwordField('password', 'New password', 'new', { required: true }),
      passwordField('again', 'New password again', 'new', { required: true }),
    ],
    async run(values) {
      const [current, password] = [values.text('current'), values.text('password')];
      if (password !== values.text('again')) throw new Problem('The two differ.', { field: 'again' });
      if (password === current) throw new Problem('Choose one that differs from the current password.', { field: 'password' });
      await changePassword(name, current, password).catch(blameWrongPassword('current'));
      return 'Changed your password.';
    },
  });
}

/** @param {string} name */
export function deleteUser(name) {
  askToDestroy({
    title: `Delete ${name}?`,
    text: 'The user’s password, tokens and rights stop working within two seconds, and their schedules stop. Their channels close and '
      + 'their consumers end, which deletes their exclusive queues and any auto-delete queue that has no other consumer.',
    verb: 'Delete user',
    async run() {
      await broker.deleteUser(name);
      return { text: `Deleted the user ${name}.`, goTo: link(['users']) };
    },
  });
}

/**
 * @param {Identity} identity
 * @param {string} user
 */
export function createToken(identity, user) {
  // The console holds a token, and only an administrator's token may make another.
  const needsPassword = !isAdministrator(identity);
  ask({
    title: 'New token',
    text: `It carries all the rights of ${user}.`,
    verb: 'Create token',
    fields: [
      textField('description', 'What it is for', { placeholder: 'invoice worker' }),
      durationField('expires_at', 'Expires after', undefined, { placeholder: 'never', hint: 'Such as 12h or 90d.', 'data-positive': true }),
      needsPassword && passwordField('password', 'Your password', 'current', { required: true }),
    ],
    async run(values) {
      const lifetime = values.duration('expires_at');
      const { token = '' } = await broker.createToken(user, {
        description: values.text('description'),
        expires_at: lifetime === undefined ? undefined : new Date(Date.now() + lifetime).toISOString(),
      }, needsPassword ? basicAuthorization(user, values.text('password')) : undefined).catch(blameWrongPassword('password'));
      showToken(token);
      return 'Created the token.';
    },
  });
}

/** @param {string} token */
function showToken(token) {
  const dialog = openDialog('Your new token', '',
    h('header', {}, h('h2', {}, 'Your new token'), h('p', {}, 'Copy it now. It cannot be shown again.')),
    h('div', { class: 'fields' }, copyable('token', token)),
    h('footer', {}, button('Done', () => dialog.close(), { style: 'primary' })));
}

/**
 * @param {string} user
 * @param {Token} token
 */
export function revokeToken(user, { id, description }) {
  askToDestroy({
    title: `Revoke ${description || 'this token'}?`,
    text: id === sessionTokenId()
      ? 'This tab uses the token, so you will be signed out.'
      : 'Whatever uses the token is refused within two seconds. Its consumers end, which deletes any auto-delete queue that has no other.',
    verb: 'Revoke token',
    async run() {
      await broker.deleteToken(user, id);
      return 'Revoked the token.';
    },
  });
}
