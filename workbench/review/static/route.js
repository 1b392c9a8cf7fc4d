// The address holds the screen and its filters, so that Back and a reload return to the same place.

/** @typedef {Record<string, string | undefined>} Given */
/** @typedef {Record<string, string | number | null | undefined>} Wanted */
/**
 * @typedef {object} Screen
 * @property {HTMLElement} element
 * @property {(parameters: Given) => void} update
 * @property {() => void} [focus]
 * @property {(event: KeyboardEvent) => (() => unknown) | false | undefined} [shortcut] the command for a key
 * @property {(row: number | null) => void} [undone]
 */

/** @returns {{ screen: string, parameters: Given }} */
export function current() {
  const [, screen = "", query = ""] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  return { screen, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {Wanted} parameters */
export function queryOf(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query && `?${query}`;
}

/**
 * @param {string} screen
 * @param {Wanted} [parameters]
 */
export function address(screen, parameters = {}) {
  return `#/${screen}${queryOf(parameters)}`;
}

/**
 * @param {string} screen
 * @param {Wanted} [parameters]
 * @param {{ replace?: boolean }} [options]
 */
export function go(screen, parameters, { replace = false } = {}) {
  if (replace) location.replace(address(screen, parameters));
  else location.hash = address(screen, parameters);
}
