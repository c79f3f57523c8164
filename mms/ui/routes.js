// The page's addresses. They live in the fragment, so names and queries reach no log.

export function link(view, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return `#/${view}${query.size ? `?${query}` : ""}`;
}

export function entityHref(name, more) {
  return link("entity", { name, ...more });
}

export function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}
