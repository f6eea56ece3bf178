// Where the user is. It lives in the address, so that Back, reloading and bookmarks work.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function address(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

export function go(place) {
  location.hash = address(place);
}

/** Adds to the address without leaving the screen. */
export function note(parts) {
  history.replaceState(null, "", address({ ...here(), ...parts }));
}

/** Shows the screen afresh. */
export function reload() {
  dispatchEvent(new HashChangeEvent("hashchange", { oldURL: location.href }));
}

/** `leaving.save` is set by a screen that may hold unsaved edits. If it resolves to false, the user stays. */
export const leaving = { save: null };
