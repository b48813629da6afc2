// The signed-in console: shows the page that the address names, beside the sidebar.

/** @import { Viewer } from './lib/rights.js' */
/** @import { Route } from './lib/routes.js' */
/** @import { Page, Section } from './pages.js' */
import { vhostApi } from './lib/api.js';
import { h, render } from './lib/dom.js';
import { hasCode } from './lib/http.js';
import { poll } from './lib/live.js';
import { Monitor } from './lib/monitor.js';
import { permissionIn, readViewer, rightsIn } from './lib/rights.js';
import { currentRoute, link, vhostLink } from './lib/routes.js';
import { BROKER_SECTIONS, VHOST_SECTIONS } from './pages.js';
import { sidebar } from './sidebar.js';
import { closeDialogs } from './ui/dialog.js';
import { emptyState, errorNotice, pageHeader } from './ui/parts.js';
import { toasts } from './ui/toast.js';

const VHOST_KEY = 'warren.vhost';

/** @typedef {(reader: object, error: unknown) => void} Report tells a page how the last read of something went */

/** @param {AbortSignal} session aborted when the user is no longer signed in */
export async function openShell(session) {
  let viewer = await readViewer(session);
  /** @type {Monitor | undefined} */
  let monitor;
  /** @type {Report | undefined} */
  let report;
  let visit = new AbortController();
  const main = h('main', { tabindex: -1 });
  const side = sidebar();

  /** @param {Route} route */
  function followVhost(route) {
    const { identity, vhosts } = viewer;
    const liked = [monitor?.vhost ?? '', localStorage.getItem(VHOST_KEY) ?? '', 'default', ...vhosts];
    const vhost = route.vhost ?? liked.find(each => vhosts.includes(each));
    side.update({ identity, route, vhosts, vhost });
    if (vhost === monitor?.vhost) return;
    monitor?.stop();
    monitor = vhost ? new Monitor(vhost) : undefined;
    side.update({ overview: undefined });
    monitor?.subscribe(session, overview => side.update({ overview: monitor?.error ? undefined : overview }));
    if (vhost) localStorage.setItem(VHOST_KEY, vhost);
  }

  function navigate() {
    const route = currentRoute();
    followVhost(route);
    if (!route.section) return location.replace(monitor ? vhostLink(monitor.vhost, ['overview']) : link(['vhosts']));
    visit.abort(new Error('You left the page before it was sent.'));
    visit = new AbortController();
    closeDialogs();
    const page = openPage(viewer, route, route.vhost ? monitor : undefined, AbortSignal.any([session, visit.signal]));
    report = page.report;
    main.replaceChildren(page.element);
    document.title = `${main.querySelector('h1')?.textContent} · Warren`;
    // Arrow keys in the vhost picker navigate, and must be able to go on.
    if (!(document.activeElement instanceof HTMLSelectElement)) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /** A page is made for the rights that the user has, so it is made anew when they change. */
  async function followViewer() {
    const rights = () => JSON.stringify([viewer.identity.tags, permissionIn(viewer, currentRoute().vhost)]);
    const now = await readViewer(session);
    const before = rights();
    viewer = now;
    if (rights() === before) followVhost(currentRoute());
    else navigate();
  }

  session.addEventListener('abort', () => monitor?.stop());
  addEventListener('hashchange', navigate, { signal: session });
  addEventListener('keydown', event => handleShortcut(event, side.goTo), { signal: session });
  const skip = h('button', { type: 'button', class: 'button skip', onclick: () => main.focus() }, 'Skip to the page');
  document.body.replaceChildren(h('div', { class: 'shell' }, skip, side.element, main), toasts);
  navigate();
  poll(session, followViewer, error => report?.(followViewer, error));
}

/**
 * While a read fails, the page claims nothing: it is `gone` if its subject is, or may not be seen, and else `stale`.
 * @param {Viewer} viewer
 * @param {Route} route
 * @param {Monitor | undefined} monitor of the route's vhost, if it has one
 * @param {AbortSignal} signal
 */
function openPage(viewer, route, monitor, signal) {
  const notice = h('div', { class: 'page-notice' });
  const element = h('div', { class: 'page' }, notice);
  /** @type {Map<object, unknown>} the last outcome of each thing that the page reads */
  const outcomes = new Map();
  /** @type {Report} */
  const report = (reader, error) => {
    const failures = [...outcomes.set(reader, error).values()].filter(Boolean);
    const gone = failures.find(each => hasCode(each, 'not_found', 'access_refused'));
    element.className = `page ${gone ? 'gone' : failures.length > 0 ? 'stale' : ''}`;
    render(notice, failures.length > 0 && errorNotice(gone ?? failures[0], gone ? '' : ' This page may be incomplete or out of date.'));
  };
  /** @type {Page} */
  const page = { identity: viewer.identity, signal, query: route.query, watch: read => poll(signal, read, error => report(read, error)) };
  if (monitor) {
    const { vhost } = monitor;
    monitor.onAttempt(signal, () => report(monitor, monitor.error));
    element.append(h('div', { class: 'stack' }, ...viewOf(VHOST_SECTIONS, route, {
      ...page, vhost, monitor, api: vhostApi(vhost, signal), may: rightsIn(viewer, vhost),
      link: (...segments) => vhostLink(vhost, segments),
    })));
  } else {
    element.append(h('div', { class: 'stack' }, ...viewOf(BROKER_SECTIONS, route, page)));
  }
  return { element, report };
}

/**
 * @template P
 * @param {Section<P>[]} sections
 * @param {Route} route
 * @param {P} page
 */
function viewOf(sections, { section: id, name }, page) {
  const section = sections.find(each => each.id === id);
  return (name === undefined ? section?.view(page) : section?.itemView?.(page, name)) ?? [
    pageHeader('Not found', undefined),
    emptyState('search', 'There is no such page', 'Check the address.', h('a', { class: 'button', href: '#/' }, 'Go to the overview')),
  ];
}

/**
 * @param {KeyboardEvent} event
 * @param {() => void} goTo
 */
function handleShortcut(event, goTo) {
  if (document.querySelector('dialog[open]')) return;
  const commanded = event.ctrlKey || event.metaKey;
  const box = document.querySelector('[aria-keyshortcuts="/"]');
  if (commanded && event.key === 'k') {
    event.preventDefault();
    goTo();
  } else if (!commanded && event.key === '/' && box instanceof HTMLInputElement && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    box.focus();
    box.select();
  }
}
