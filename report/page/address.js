// The page's state is in its address, so that a selection can be sent to someone.

/** @typedef {Record<string, string | number | undefined>} Choice */

export const address = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} name */
export function numberInAddress(name) {
  const text = address().get(name) ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

/** @param {Choice} choice */
export function addressOf(choice) {
  const known = Object.entries(choice).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(known.map(([name, value]) => [name, `${value}`]))}`;
}

/**
 * Browsers limit how often a page may do this, and a key that is held down would exceed that.
 * @param {Choice} changes
 */
export function remember(changes) {
  Object.assign(unwritten, changes);
  clearTimeout(writing);
  writing = setTimeout(() => {
    history.replaceState(null, "", addressOf({ ...Object.fromEntries(address()), ...unwritten }));
    unwritten = {};
  }, 50);
}

/** @type {Choice} */
let unwritten = {};
let writing = 0;
addEventListener("hashchange", () => {
  unwritten = {};
});
