// Moving between pages.

export const placeOf = (name) => `#/individual?${new URLSearchParams({ name })}`;
export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function go(hash) {
  if (location.hash === hash) reload();
  else location.hash = hash;
}
