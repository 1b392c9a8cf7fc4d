// The address holds the screen and its filters, so that Back and a reload return to the same place.

export function current() {
  const [, screen = "", query = ""] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  return { screen, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(screen, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value || value === 0)).toString();
  return `#/${screen}${query && `?${query}`}`;
}

export function go(screen, parameters, { replace = false } = {}) {
  if (replace) location.replace(address(screen, parameters));
  else location.hash = address(screen, parameters);
}
