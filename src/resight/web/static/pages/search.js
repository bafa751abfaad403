import { pictureOf, post } from "../parts/api.js";
import { button, day, emptyState, fileOf, fill, h, heading, link, number } from "../parts/dom.js";
import { gridKeys } from "../parts/keys.js";
import { placeOf } from "../parts/places.js";
import { refreshStatus, status } from "../parts/status.js";
import { enlarge } from "../parts/tiles.js";

const PAGE = 30;
const MOST = 480;

export default async function search({ query, signal, setKeys }) {
  const input = h("input", {
    type: "search",
    value: query.get("for") ?? "",
    placeholder: "a foal beside its mother  ( / )",
    ariaLabel: "Description",
    required: true,
  });
  const [state, grid] = [h("div", introduction()), h("div.tiles.hits")];
  const more = button("Show more", () => ask({ ...wanted, top: wanted.top + PAGE }));
  more.hidden = true;
  let wanted, shown;

  async function ask(request) {
    wanted = request;
    const answer = await post("/search", request).catch((fault) => ({ fault, hits: [] }));
    if (wanted !== request || signal.aborted) return;
    const { fault, hits, is_loading, indexing } = answer;
    if (is_loading || indexing) setTimeout(() => wanted === request && !signal.aborted && ask(request), 1200);
    if (!indexing !== !status.indexing) refreshStatus();
    fill(state, fault ? h("p.notes", { role: "alert" }, fault.message) : underway(answer));
    const news = JSON.stringify(hits);
    if (news !== shown) fill(grid, hits.map(tile));
    shown = news;
    more.hidden = hits.length < request.top || request.top >= MOST;
  }

  function submit(event) {
    event?.preventDefault();
    history.replaceState(null, "", `#/search?${new URLSearchParams({ for: input.value })}`);
    input.blur();
    fill(state, h("progress"));
    ask({ description: input.value, top: PAGE });
  }

  input.onkeydown = ({ key }) => void (key === "Escape" && input.blur());
  setKeys([{ key: "/", label: "Type a description", run: () => input.select() }, ...gridKeys(grid)]);
  if (input.value) submit();
  else setTimeout(() => input.focus()); // once the page is shown
  return h(
    "div.column",
    heading("Search", "Describe what a picture shows. The closest come first, even if none fits."),
    h("form.search", { onsubmit: submit }, input, h("button.button.primary", "Search")),
    state,
    grid,
    h("div.more", more),
  );
}

const introduction = () =>
  h(
    "p.aside",
    `The first search loads ${status.search_model}, downloading it if need be, and looks at every sighting once. `,
    "That goes on in the background.",
  );

function underway({ hits, is_loading, indexing }) {
  if (is_loading) return h("div.card", h("b", `Loading ${status.search_model}`), h("progress"));
  if (indexing)
    return h(
      "div.card",
      h("b", `Searched ${number(indexing.done)} of ${number(indexing.total)} sightings so far`),
      h("progress", { value: indexing.done, max: indexing.total }),
    );
  return !hits.length && emptyState("There are no photos yet", "", link("Add photos", "#/add", ".primary"));
}

const whereTo = ({ identity, number }) => (identity ? placeOf(identity) : `#/review?sighting=${number}`);
const actions = (sighting) =>
  link(sighting.identity ? `Go to ${sighting.identity}` : "Review", whereTo(sighting), ".primary");

function tile({ score, sighting }) {
  const { identity, date, site } = sighting;
  const picture = h("img", {
    src: pictureOf(sighting),
    alt: `Enlarge sighting ${sighting.number}`,
    loading: "lazy",
  });
  return h(
    "div.tile",
    h("button", { onclick: () => enlarge(sighting, actions) }, picture),
    h(
      "a",
      { href: whereTo(sighting) },
      h("b", identity ?? "Unnamed"),
      h("span", [date && day(date), site].filter(Boolean).join(" · ") || fileOf(sighting)),
      h("small.tag", { title: "A cosine, which only orders the pictures" }, score.toFixed(3)),
    ),
  );
}
