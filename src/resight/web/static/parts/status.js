// What the server is doing, asked for again and again.
import { get, pinCatalog } from "./api.js";

export const status = { catalog: "" };
const changes = new EventTarget();
let timer;

export const onStatus = (listener, signal) => changes.addEventListener("status", listener, { signal });

/** The background work to show, if any: its progress, its name and its page. */
export const underway = () =>
  [
    [status.adding, "Adding", "#/add"],
    [status.matching, "Matching", "#/review"],
    [status.indexing, "Indexing", "#/search"],
  ].find(([progress]) => progress);

export async function refreshStatus() {
  Object.assign(status, await get("/status").catch((fault) => ({ fault: fault.message })));
  if (status.key) pinCatalog(status.key);
  changes.dispatchEvent(new Event("status"));
  clearTimeout(timer);
  timer = setTimeout(refreshStatus, underway() ? 700 : 3000);
}
