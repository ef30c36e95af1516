// The page is named after the # in the address, and its state after a ? there, as in
// #/rigs?search=pump. So links, reloads and Back all work.

import { createStore } from "../ui/view.js";

/** The parts of the address, such as ["rigs", "demo", "baselines"]. */
export const route = createStore([]);

/** The page's state, such as {search: "pump"}. Its values are text, which anyone may have typed. */
export const pageState = createStore({});

export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** A link that opens its page in this state. What is null or empty is left out. */
export function withState(page, state) {
  const given = Object.entries(state).filter(([, value]) => (value ?? "") !== "");
  const query = String(new URLSearchParams(given)).replaceAll("%3A", ":");
  return query ? `${page}?${query}` : page;
}

/** Change some of the page's state. Back undoes the change only if it `isStep`. */
export function changeState(changes, { isStep = false } = {}) {
  const address = withState(link(...route.get()), { ...pageState.get(), ...changes });
  if (address === location.hash) return;
  history[isStep ? "pushState" : "replaceState"](null, "", address);
  followAddress();
}

/** Like `useState`, for text that the address holds. It leaves `usual` out. */
export function useAddressState(name, usual = "") {
  const set = (value) => changeState({ [name]: value === usual ? null : value });
  return [pageState.use()[name] ?? usual, set];
}

/** The same for one of a few `values`, of which the first is the usual one. */
export function useAddressChoice(name, values) {
  const [value, set] = useAddressState(name, values[0]);
  return [values.includes(value) ? value : values[0], set];
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // Typed by hand, with a bare %.
  }
}

export function followAddress() {
  const [, path, query] = location.hash.match(/([^?]*)(.*)/s);
  const parts = path.split("/").slice(1).filter(Boolean).map(decoded);
  pageState.set(Object.fromEntries(new URLSearchParams(query)));
  if (link(...parts) === link(...route.get())) return;
  route.set(parts);
  scrollTo(0, 0);
}
