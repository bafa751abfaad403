// What the server is doing, asked for again and again.
import { get, pinCatalog } from "./api.js";

export const status = { catalog: "" };
const changes = new EventTarget();
let timer;

export const onStatus = (listener, signal) => changes.addEventListener("status", listener, { signal });

export async function refreshStatus() {
  Object.assign(status, await get("/status").catch((fault) => ({ fault: fault.message })));
  if (status.key) pinCatalog(status.key);
  changes.dispatchEvent(new Event("status"));
  clearTimeout(timer);
  timer = setTimeout(refreshStatus, status.adding || status.matching ? 700 : 3000);
}
