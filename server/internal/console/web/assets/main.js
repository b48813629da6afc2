// Starts the console, or asks the user to sign in.

import { credentials, hasCode } from './lib/http.js';
import { SignOut } from './lib/session.js';
import { openShell } from './shell.js';
import { button, errorNotice } from './ui/parts.js';
import { toasts } from './ui/toast.js';
import { farewell, frontDoor, signInView } from './views/sign-in.js';

async function start() {
  const session = new AbortController();
  credentials.addEventListener('ended', (event) => {
    const text = credentials.token() ? 'Your session has ended.' : 'Use your account on this broker.';
    session.abort();
    credentials.forget();
    document.title = 'Sign in · Warren';
    toasts.replaceChildren();
    document.body.replaceChildren(signInView(event instanceof SignOut ? farewell(event) : text, start), toasts);
  }, { signal: session.signal });

  try {
    await openShell(session.signal);
  } catch (error) {
    if (hasCode(error, 'unauthenticated')) return;
    session.abort();
    document.body.replaceChildren(frontDoor('The console cannot start', errorNotice(error), button('Try again', start)));
  }
}

start();
