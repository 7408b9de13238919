// The address says what is shown: #/class?collection=shop&id=…

export function current() {
  const [, view, query] = location.hash.match(/^#\/?([^?]*)\??(.*)/) ?? ["", "", ""];
  return { view, parameters: new URLSearchParams(query) };
}

export const address = (view, collection, more = {}) => `#/${view}?${new URLSearchParams({ collection, ...more })}`;

/** Shows what is at that address, afresh if the page is there already. */
export function go(target = location.hash) {
  if (target !== location.hash) history.pushState(null, "", target);
  // At once, so that the view that is left does not read what its last action deleted.
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Keeps a parameter in the address for the back button, without showing the view anew. */
export function remember(name, value) {
  const { view, parameters } = current();
  if (value) parameters.set(name, value);
  else parameters.delete(name);
  history.replaceState(null, "", `#/${view}?${parameters}`);
}
