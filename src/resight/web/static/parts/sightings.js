// The sightings of one individual, or the unnamed ones, with all that can be done to them.
import { get } from "./api.js";
import { editBox } from "./boxes.js";
import { decide } from "./decisions.js";
import { showForm } from "./dialogs.js";
import { button, choice, counted, fill, h, labelled, link, SIDES } from "./dom.js";
import { pickIndividual } from "./picker.js";
import { go, reload } from "./places.js";
import { Tiles } from "./tiles.js";

const PAGE = 60;
const DETAILS = { date: "Date", site: "Site", side: "Side", species: "Species", encounter: "Encounter" };

/** Only what the person changes is sent, so that several sightings keep what differs between them. */
export function editDetails(sightings, seen, onDone, back) {
  const before = {};
  const fields = Object.entries(DETAILS).map(([name, label]) => {
    const values = new Set(sightings.map((sighting) => sighting[name] ?? ""));
    const value = values.size > 1 ? "" : [...values][0];
    before[name] = name === "date" ? value.replace("T", " ") : value;
    const placeholder = values.size > 1 ? "Several" : name === "date" ? "Like 2024-03-28 14:05" : "";
    const sides = () => choice(name, { "": placeholder || "Unknown", ...SIDES }, value);
    return labelled(
      label,
      name === "side" ? sides() : h("input", { name, value: before[name], placeholder }),
    );
  });
  showForm(
    `Details of ${counted(sightings.length, "sighting")}`,
    h("div.fields", fields),
    "Save",
    async (values) => {
      const details = Object.fromEntries(
        Object.entries(values).filter(([name, value]) => value !== before[name]),
      );
      if (!Object.keys(details).length) return;
      await decide("correct", { sightings: sightings.map(({ number }) => number), details, seen }, back);
      onDone();
    },
  );
}

/** `owner` is { name, sightings }, or null for the unnamed. */
export async function sightingsOf(owner) {
  const bar = h("div.bar", { hidden: true });
  const more = button("Show more", loadMore);
  const tiles = new Tiles(showBar, (sighting) => [
    !owner && link("Review", `#/review?sighting=${sighting.number}`, ".primary"),
    button("Edit box", () => editBox(sighting.number, reload)),
    button("Edit details", () => editDetails([sighting], seen, reload)),
  ]);
  let seen;
  let after = 0;

  async function loadMore() {
    const page = await get("/sightings", { identity: owner?.name, unnamed: !owner, after, limit: PAGE + 1 });
    const sightings = page.sightings.slice(0, PAGE).filter(({ number }) => number > after);
    seen ??= page.revision;
    after = sightings.at(-1)?.number ?? after;
    more.hidden = page.sightings.length <= PAGE;
    tiles.add(sightings);
  }

  async function change(action, body = {}) {
    const sightings = tiles.ticked.map(({ number }) => number);
    await decide(action, { sightings, seen, ...body });
    if (sightings.length === owner?.sightings) go("#/individuals");
    else reload();
  }

  async function move() {
    const chosen = await pickIndividual(owner ? "Move to" : "Name as", {
      allowNew: true,
      except: owner?.name,
    });
    if (chosen) await change("name", { identity: chosen.name });
  }

  const actions = [
    { key: "f", label: owner ? "Move to…" : "Name as…", run: move },
    {
      key: "n",
      label: "New individual",
      run: () => (owner ? change("split", { identity: owner.name }) : change("name")),
    },
    owner && { key: "d", label: "Unname", run: () => change("unname") },
    { key: "e", label: "Edit details", run: () => editDetails(tiles.ticked, seen, reload) },
    { key: "delete", label: "Remove", run: () => change("remove"), kind: ".danger" },
  ].filter(Boolean);

  function showBar() {
    bar.hidden = !tiles.ticked.length;
    fill(
      bar,
      h("b", `${tiles.ticked.length} ticked`),
      actions.map(({ key, label, run, kind }) => button(label, run, { key: key.length === 1 && key, kind })),
      h("button.close", { ariaLabel: "Untick all", onclick: () => tiles.tickAll(false) }, "×"),
    );
  }

  await loadMore();
  const keys = actions.map(({ key, label, run }) => ({
    key,
    label: `Ticked: ${label}`,
    run: () => bar.hidden || run(),
  }));
  return {
    element: h("div", tiles.element, h("div.more", more), bar),
    keys: [...tiles.keys, ...keys],
    isEmpty: !after,
  };
}
