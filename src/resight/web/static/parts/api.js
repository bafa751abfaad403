// Calls to the server. A refusal becomes an Error whose message is fit to show.

export const UNREACHABLE = "Resight does not answer. Is it still running in its terminal?";
const headers = {};

/** From now on the server refuses this tab, should it come to serve another catalogue at this address. */
export function pinCatalog(key) {
  headers["Resight-Catalog"] ??= key;
}

async function call(method, path, query = {}, body = undefined) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const response = await fetch(`/api${path}?${given}`, {
    method,
    headers: isJson ? { ...headers, "Content-Type": "application/json" } : headers,
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => Promise.reject(new Error(UNREACHABLE)));
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const message = answer?.detail ?? "Resight has a fault. Its terminal has the details.";
  throw Object.assign(new Error(message), { status: response.status, isStale: response.status === 409 });
}

export const get = (path, query) => call("GET", path, query);
export const post = (path, body, query) => call("POST", path, query, body);
export const discard = (path) => call("DELETE", path);
export const pictureOf = ({ number, digest }, size = "small") =>
  `/api/sightings/${number}/picture?size=${size}&digest=${digest}`;
