import { get, pictureOf } from "../parts/api.js";
import { showComparison } from "../parts/comparison.js";
import { decide } from "../parts/decisions.js";
import { button, chanceTag, counted, emptyState, fill, h, heading, link, number } from "../parts/dom.js";
import { pickIndividual } from "../parts/picker.js";
import { go, reload } from "../parts/places.js";
import { status } from "../parts/status.js";
import { Tiles } from "../parts/tiles.js";

export default async function groups({ query, setKeys }) {
  const skip = Number(query.get("skip")) || 0;
  const {
    revision,
    groups: [group],
    total,
    sightings,
  } = await get("/groups", { skip });
  if (!group) return none(total);
  const count = h("b");
  const showCount = () =>
    (count.textContent = `${number(tiles.ticked.length)} of ${counted(group.sightings.length, "photo")} ticked`);
  const tiles = new Tiles(showCount);
  for (const number of group.sightings)
    if (sightings[number]) tiles.add([sightings[number]], !group.strays.includes(number));
  if (skip + 1 < total) get("/groups", { skip: skip + 1 }); // the server then has it ready
  showCount();
  let isDecided = false;

  async function name(identity) {
    if (isDecided) return;
    if (!tiles.ticked.length) throw new Error("Tick the photos of one animal first.");
    isDecided = true;
    const body = { sightings: tiles.ticked.map(({ number }) => number), identity, seen: revision };
    await decide("name", body).finally(() => (isDecided = false));
    isDecided = true;
    reload();
  }

  async function choose() {
    const chosen = await pickIndividual("Name this group", { allowNew: true });
    if (chosen) await name(chosen.name);
  }

  // The animal may be known already, as when it fell into two groups. That is slower to find, so it follows.
  const closest = h("span", status.has_names && h("span.aside", "Looking for a known match…"));
  let compare = null;
  async function findClosest() {
    const card = await get(`/sightings/${group.sightings[0]}/candidates`);
    if (!card.candidates.length) return fill(closest);
    const { identity, sighting, probability } = card.candidates[0];
    const pair = [card.sighting, card.sightings[sighting]];
    compare = () =>
      showComparison(`Is this group ${identity}?`, pair, `Same as ${identity}`, () => name(identity));
    const label = [h("img", { src: pictureOf(pair[1]), alt: "" }), h("span", `Compare with ${identity}`)];
    fill(closest, button([label, chanceTag(probability)], compare, { key: "c", kind: ".closest" }));
  }
  findClosest();

  const actions = [
    { key: "n", label: "New individual", run: () => name(null), kind: ".primary" },
    { key: "f", label: "Name as…", run: choose },
    skip > 0 && { key: "j", label: "Back", run: () => go(`#/groups?skip=${skip - 1}`) },
    { key: "k", label: "Skip", run: () => go(`#/groups?skip=${skip + 1}`) },
  ].filter(Boolean);
  setKeys([
    ...actions,
    { key: "c", label: "Compare with the closest individual", run: () => compare?.() },
    ...tiles.keys,
  ]);
  return h(
    "div.column.group",
    heading(
      `Group ${number(skip + 1)} of ${number(total)}`,
      `The ticked photos look like one animal${group.strays.length ? "; the others' markings differ" : ""}. Untick any that show another.`,
      button("Tick all or none", () => tiles.tickAll(), { key: "a" }),
    ),
    tiles.element,
    h(
      "div.bar",
      count,
      closest,
      actions.map(({ key, label, run, kind }) => button(label, run, { key, kind })),
    ),
  );
}

function none(skipped) {
  if (!status.unnamed)
    return emptyState(
      "No photos wait for a name",
      "Groups are suggested among unnamed photos.",
      link("Add photos", "#/add", ".primary"),
    );
  return emptyState(
    "No more groups",
    "Review takes the photos that are left, one by one.",
    link("Review", "#/review", ".primary"),
    skipped > 0 && link(`Back to ${counted(skipped, "skipped group")}`, "#/groups"),
  );
}
