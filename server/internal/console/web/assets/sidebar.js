/** @import { Identity, Overview } from 'warren-api' */
/** @import { Route } from './lib/routes.js' */
/** @import { Section } from './pages.js' */
import { h, render } from './lib/dom.js';
import { compact } from './lib/format.js';
import { isAdministrator } from './lib/rights.js';
import { link, vhostLink } from './lib/routes.js';
import { signOut } from './lib/session.js';
import { BROKER_SECTIONS, VHOST_SECTIONS } from './pages.js';
import { icon } from './ui/icons.js';
import { openPalette } from './ui/palette.js';
import { iconButton, nameOf, segmented } from './ui/parts.js';

/** @typedef {{identity: Identity, route: Route, vhosts: string[], vhost?: string, overview?: Overview}} State */

export function sidebar() {
  const element = h('aside', { class: 'sidebar' });
  /** @type {State} */
  let state;

  /**
   * @param {Section<never>[]} sections
   * @param {(id: string) => string} hrefOf
   */
  const offered = (sections, hrefOf) => sections
    .filter(section => !section.forAdministrators || isAdministrator(state.identity))
    .map(section => ({ ...section, href: hrefOf(section.id) }));
  const vhostEntries = ({ vhost } = state) => (vhost ? offered(VHOST_SECTIONS, id => vhostLink(vhost, [id])) : []);
  const brokerEntries = () => offered(BROKER_SECTIONS, id => link([id]));
  const goTo = () => openPalette(state.vhost, [...vhostEntries(), ...brokerEntries()]);

  /** @param {ReturnType<typeof offered>[number]} entry */
  function navLink({ id, label, icon: name, href, tally }) {
    const n = (state.overview && tally?.(state.overview)) ?? 0;
    return h('a', { href, 'data-key': id, 'aria-current': id === state.route.section ? 'page' : undefined },
      icon(name), label, n > 0 && h('small', {}, compact(n)));
  }

  function draw() {
    const { identity } = state;
    render(element,
      h('a', { class: 'brand', href: '#/' }, h('img', { src: 'assets/logo.svg', alt: '', width: 28, height: 28 }), 'Warren'),
      h('button', { type: 'button', class: 'go-to', onclick: goTo, 'aria-keyshortcuts': 'Control+K Meta+K' },
        icon('search'), 'Go to…', h('kbd', {}, navigator.userAgent.includes('Mac') ? '⌘K' : 'Ctrl K')),
      h('nav', { 'aria-label': 'Pages' },
        vhostPicker(state),
        vhostEntries().map(navLink),
        h('p', {}, 'Broker'),
        brokerEntries().map(navLink),
        h('a', { href: 'docs' }, icon('book'), 'API reference')),
      h('footer', {}, account(identity), h('div', {}, themePicker(draw), h('small', { class: 'name' }, identity.version))));
    const picker = element.querySelector('select');
    if (picker && picker.value !== state.vhost) picker.value = state.vhost ?? '';
  }

  return {
    element,
    goTo,
    /** @param {Partial<State>} change */
    update(change) {
      state = { ...state, ...change };
      draw();
    },
  };
}

/** @param {State} state */
function vhostPicker({ vhost, vhosts, route }) {
  /** @param {Event} event */
  const onchange = (event) => {
    const { value } = /** @type {HTMLSelectElement} */ (event.target);
    location.hash = vhostLink(value, [route.vhost ? route.section : 'overview']);
  };
  return vhost && h('label', { class: 'vhost-picker' }, h('span', {}, 'Vhost'),
    h('select', { onchange }, [...new Set([...vhosts, vhost])].map(value => h('option', { value, 'data-key': value }, value))));
}

/** @param {Identity} identity */
function account(identity) {
  if (identity.auth === 'none') {
    return h('p', { class: 'account', title: 'This node runs with --no-auth: every request is an administrator’s.' },
      icon('alert'), 'Authentication is off');
  }
  return h('p', { class: 'account' }, icon('user'), nameOf(identity.name, link(['users', identity.name])),
    iconButton('Sign out', 'leave', () => signOut(identity)));
}

/** @param {() => void} changed */
function themePicker(changed) {
  const { dataset } = document.documentElement;
  return segmented('Theme', [
    ['system', icon('system'), 'Follow the system’s theme'], ['light', icon('light'), 'Light theme'], ['dark', icon('dark'), 'Dark theme'],
  ], dataset.theme ?? 'system', (theme) => {
    dataset.theme = theme;
    localStorage.setItem('warren.theme', theme);
    changed();
  });
}
