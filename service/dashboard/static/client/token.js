// Where the token is kept: for this tab, or for this browser if the user asks.

import { createStore } from "../ui/view.js";

const KEY = "boltwatch.token";
/**
 * The browser's last sign-out. A tab's token counts only while the tab's own copy of this agrees,
 * so that a sign-out also reaches tabs that were asleep or closed at the time.
 */
const SIGN_OUT = "boltwatch.sign-out";

/** Set anew with each change of token. `wasRefused` says that the service ended the last one. */
export const session = createStore({ wasRefused: false });

const tokenOfTab = () =>
  sessionStorage.getItem(SIGN_OUT) === localStorage.getItem(SIGN_OUT)
    ? sessionStorage.getItem(KEY)
    : null;

export const readToken = () => tokenOfTab() ?? localStorage.getItem(KEY);

export const admitsGuests = () => document.documentElement.dataset.guests === "admitted";

export const mayRead = () => admitsGuests() || readToken() !== null;

function erase() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function forgetToken({ wasRefused = false } = {}) {
  erase();
  session.set({ wasRefused });
}

export function signOutOfEveryTab() {
  forgetToken();
  localStorage.setItem(SIGN_OUT, Date.now());
}

addEventListener("storage", ({ key }) => key === SIGN_OUT && forgetToken());

export function keepToken(token, { beyondThisTab = false } = {}) {
  erase();
  (beyondThisTab ? localStorage : sessionStorage).setItem(KEY, token);
  const lastSignOut = localStorage.getItem(SIGN_OUT);
  if (lastSignOut) sessionStorage.setItem(SIGN_OUT, lastSignOut);
  else sessionStorage.removeItem(SIGN_OUT);
  session.set({ wasRefused: false });
}

/** Take the token from a link such as the demo's, and leave it out of the address bar. */
export function takeTokenFromAddress() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname);
}
