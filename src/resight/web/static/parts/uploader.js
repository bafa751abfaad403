// Sending photos to the server. It goes on while other pages are in use.
import { discard, post, UNREACHABLE } from "./api.js";
import { go } from "./places.js";
import { status } from "./status.js";

const AT_ONCE = 3; // of a browser's six connections, so that the pages keep some
const SYSTEM_FILE = /(^|\/)(\.[^./][^/]*|__MACOSX|@eaDir|Thumbs\.db|desktop\.ini)(\/|$)/;

/** By upload: { done, total, refused }, where each refused file is { name, reason }. */
export const transfers = new Map();
export const transferEvents = new EventTarget();
const changed = () => transferEvents.dispatchEvent(new Event("change"));

/** `files` is a list of [name, File]. */
export async function send(files) {
  const waiting = files.filter(([name]) => !SYSTEM_FILE.test(name)).reverse();
  if (!waiting.length) throw new Error("There are no files in that.");
  const { key } = await post("/uploads");
  const transfer = { done: 0, total: waiting.length, refused: [], waiting };
  transfers.set(key, transfer);
  changed();
  const sendOne = async ([name, file]) => {
    if (file.size > status.most_photo_bytes)
      throw new Error(`It is past the limit of ${status.most_photo_bytes / 1e6} MB.`);
    await post(`/uploads/${key}/photos`, file, { name });
  };
  const sendAll = async () => {
    for (let next; (next = waiting.pop()); changed()) {
      const refuse = ({ message }) =>
        transfer.refused.push({
          name: next[0],
          reason: message === UNREACHABLE ? "It did not arrive." : message,
        });
      await sendOne(next).catch(refuse);
      transfer.done += 1;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sendAll));
}

export async function cancel(key) {
  transfers.get(key)?.waiting.splice(0);
  await discard(`/uploads/${key}`);
  transfers.delete(key);
  changed();
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, entries] = [entry.createReader(), []];
  // A folder comes in batches, until an empty one.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;)
    entries.push(...batch);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

export function acceptDrops() {
  let isOwnDrag = false;
  const hasFiles = (event) => !isOwnDrag && event.dataTransfer.types.includes("Files");
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("dragstart", () => (isOwnDrag = true));
  addEventListener("dragend", () => (isOwnDrag = false));
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("dragover", (event) => {
    if (!hasFiles(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("drop", async (event) => {
    if (!hasFiles(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    highlight(false);
    const found = [...event.dataTransfer.items]
      .filter(({ kind }) => kind === "file")
      .map((item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        return entry ? filesUnder(entry) : [[file.name, file]];
      });
    go("#/add");
    await send((await Promise.all(found)).flat());
  });
  addEventListener("beforeunload", (event) => {
    if ([...transfers.values()].some(({ done, total }) => done < total)) event.preventDefault();
  });
}
