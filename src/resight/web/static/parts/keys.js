// Keys. Each is { key, label, run }; "g r" is one key after another. Only those with `repeats` may be held.
import { showDialog } from "./dialogs.js";
import { h, kbd } from "./dom.js";

const NAMES = { arrowleft: "←", arrowright: "→", arrowup: "↑", arrowdown: "↓", "=": "+" };
let globalKeys = [];
let pageKeys = [];
let prefix = "";

export const setGlobalKeys = (keys) => (globalKeys = keys);
export const setPageKeys = (keys) => (pageKeys = keys);

export function press(keys, event, before = "") {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), select, textarea");
  if (isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const pressed = before + (NAMES[event.key.toLowerCase()] ?? event.key.toLowerCase());
  const found = keys.find(({ key }) => key === pressed);
  if (found) event.preventDefault();
  if (found && (found.repeats || !event.repeat)) found.run();
  return pressed;
}

addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]") || event.key === "Shift") return;
  prefix = press([...pageKeys, ...globalKeys], event, prefix) === "g" ? "g " : "";
});

export function showKeys() {
  const list = (title, keys) =>
    keys.length > 0 &&
    h(
      "div",
      h("h3", title),
      keys.map(({ key, label }) => h("p", h("span", key.split(" ").map(kbd)), label)),
    );
  showDialog("Keys", h("div.keys", list("On this page", pageKeys), list("Everywhere", globalKeys)));
}

/** Arrow keys move the focus among the items of a grid. */
export function gridKeys(grid) {
  const move = (across, down) => () => {
    const items = [...grid.children];
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const place = items.findIndex((item) => item.contains(document.activeElement));
    items[place < 0 ? 0 : place + across + down * columns]?.querySelector("a, button").focus();
  };
  return [
    { key: "←", label: "Photo before", run: move(-1, 0), repeats: true },
    { key: "→", label: "Next photo", run: move(1, 0), repeats: true },
    { key: "↑", label: "Photo above", run: move(0, -1), repeats: true },
    { key: "↓", label: "Photo below", run: move(0, 1), repeats: true },
  ];
}
