// Choosing an individual by typing its name.
import { get, pictureOf } from "./api.js";
import { showDialog } from "./dialogs.js";
import { counted, fill, h } from "./dom.js";

const SHOWN = 30;

/** Resolves to { name, cover }, with no cover for a new name; or to null. */
export function pickIndividual(title, { allowNew = false, except = null } = {}) {
  const placeholder = allowNew ? "A known name, or a new one" : "Search by name";
  const input = h("input", { placeholder, ariaLabel: "Name", autocomplete: "off", maxLength: 200 });
  const list = h("div.options", { role: "listbox", tabIndex: -1 });
  let options = [];
  let place = 0;
  let chosen = null;

  async function search() {
    const typed = input.value.trim();
    const { individuals, covers } = await get("/individuals", { search: typed, limit: SHOWN });
    if (typed !== input.value.trim()) return;
    const found = individuals
      .filter(({ name }) => name !== except)
      .map((each) => ({ ...each, cover: covers[each.cover] }));
    const exact = found.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
    // What was typed comes first, so that a quick Enter never picks a longer name.
    const first = exact ?? (allowNew && typed && { name: typed });
    options = [first, ...found.filter((option) => option !== exact)].filter(Boolean);
    fill(
      list,
      options.length ? options.map(row) : h("p.aside", typed ? "Nobody has such a name." : "Type a name."),
    );
    highlight(0);
  }

  function row(option) {
    const { name, cover, sightings } = option;
    return h(
      "div",
      { role: "option", onclick: () => choose(option) },
      cover ? h("img", { src: pictureOf(cover), alt: "", loading: "lazy" }) : h("i", "+"),
      h("b", name),
      h("span", cover ? counted(sightings, "sighting") : "New individual"),
    );
  }

  function highlight(wanted) {
    place = Math.max(0, Math.min(wanted, options.length - 1));
    [...list.children].forEach((child, index) => (child.ariaSelected = String(index === place)));
    list.children[place].scrollIntoView({ block: "nearest" });
  }

  function choose(option) {
    chosen = option;
    if (option) dialog.close();
  }

  let searching = search();
  input.oninput = () => (searching = search());
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (step) highlight(place + step);
    if (event.key === "Enter" && !event.isComposing) searching.then(() => choose(options[place]));
  };
  const dialog = showDialog(title, [input, list], ".picker");
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(chosen)));
}
