import { get, pictureOf } from "../parts/api.js";
import { button, counted, day, emptyState, fill, h, heading, link, number } from "../parts/dom.js";
import { gridKeys } from "../parts/keys.js";
import { placeOf } from "../parts/places.js";
import { status } from "../parts/status.js";

const PAGE = 60;

export default async function individuals({ query, setKeys }) {
  const value = query.get("search") ?? "";
  const input = h("input", {
    type: "search",
    value,
    placeholder: "Search names  ( / )",
    ariaLabel: "Search names",
  });
  const [grid, nothing] = [h("div.tiles"), h("div")];
  let last = "";
  const more = button("Show more", () => load(last));

  async function load(after = "") {
    const search = input.value;
    const page = await get("/individuals", { search, after, limit: PAGE + 1 });
    if (search !== input.value || (after && after !== last)) return;
    const found = page.individuals.slice(0, PAGE);
    if (!after) fill(grid);
    grid.append(...found.map((each) => card(each, page.covers[each.cover])));
    last = found.at(-1)?.name ?? "";
    more.hidden = page.individuals.length <= PAGE;
    fill(
      nothing,
      !last && (search ? emptyState("Nobody has such a name", "Any part of a name will do.") : nobodyYet()),
    );
  }

  input.oninput = () => {
    history.replaceState(null, "", `#/individuals?${new URLSearchParams({ search: input.value })}`);
    load();
  };
  input.onkeydown = (event) => {
    if (event.key === "Escape") input.blur();
    if (event.key === "Enter" || event.key === "ArrowDown") {
      event.preventDefault();
      grid.querySelector("a")?.focus();
    }
  };
  setKeys([{ key: "/", label: "Search", run: () => input.select() }, ...gridKeys(grid)]);
  await load();
  const unnamed = status.unnamed > 0 && link(`${number(status.unnamed)} unnamed`, "#/unnamed");
  return h("div.column", heading("Individuals", "", unnamed, input), grid, nothing, h("div.more", more));
}

const card = ({ name, sightings, last_seen }, cover) =>
  h(
    "div.tile",
    h(
      "a",
      { href: placeOf(name), title: name },
      h("img", { alt: "", loading: "lazy", ...(cover && { src: pictureOf(cover) }) }),
      h("b", name),
      h("span", counted(sightings, "sighting"), last_seen && ` · ${day(last_seen)}`),
    ),
  );

const nobodyYet = () =>
  emptyState(
    "Nobody has a name yet",
    "Individuals appear here as you name them.",
    status.unnamed
      ? link("Name the groups", "#/groups", ".primary")
      : link("Add photos", "#/add", ".primary"),
  );
