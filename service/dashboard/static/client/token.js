// Where the token is kept: for this tab, or for this browser if the user asks.

import { createStore } from "../ui/view.js";

const KEY = "boltwatch.token";

/** Set anew with each change of token. `wasRefused` says that the service ended the last one. */
export const session = createStore({ wasRefused: false });

export const readToken = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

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

export function keepToken(token, { beyondThisTab = false } = {}) {
  erase();
  (beyondThisTab ? localStorage : sessionStorage).setItem(KEY, token);
  session.set({ wasRefused: false });
}

/** Take the token from a link such as the demo's, and leave it out of the address bar. */
export function takeTokenFromAddress() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname);
}
