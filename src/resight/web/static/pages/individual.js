import { get } from "../parts/api.js";
import { timeline } from "../parts/charts.js";
import { showComparison } from "../parts/comparison.js";
import { decide } from "../parts/decisions.js";
import { showForm } from "../parts/dialogs.js";
import { button, counted, day, h, heading, labelled } from "../parts/dom.js";
import { pickIndividual } from "../parts/picker.js";
import { go, placeOf } from "../parts/places.js";
import { sightingsOf } from "../parts/sightings.js";

export default async function individual({ query, setKeys }) {
  const found = await get("/individual", { name: query.get("name") });
  const { name, revision: seen, timeline: visits } = found;
  const sightings = await sightingsOf(found);

  function rename() {
    const input = h("input", {
      name: "name",
      value: name,
      required: true,
      maxLength: 200,
      autocomplete: "off",
    });
    showForm(`Rename ${name}`, labelled("New name", input), "Rename", async (values) => {
      await decide("rename", { identity: name, new_name: values.name, seen });
      go(placeOf(values.name.trim()));
    });
    input.select();
  }

  async function merge() {
    const other = await pickIndividual(`Merge ${name} into`, { except: name });
    if (!other) return;
    const [own] = (await get("/sightings", { identity: name, limit: 1 })).sightings;
    showComparison("Are these one animal?", [own, other.cover], `Merge into ${other.name}`, async () => {
      await decide("merge", { identity: name, into: other.name, seen });
      go(placeOf(other.name));
    });
  }

  const actions = [
    { key: "r", label: "Rename", run: rename },
    { key: "m", label: "Merge into…", run: merge },
  ];
  setKeys([...actions, ...sightings.keys]);
  const days = [...new Set([visits[0], visits.at(-1)].filter(Boolean).map((visit) => day(visit.day)))];
  return h(
    "div.column",
    h("a.back", { href: "#/individuals" }, "← Individuals"),
    heading(
      name,
      `${counted(found.sightings, "sighting")}${days.length ? `, ${days.join(" to ")}` : ", with no date for a timeline"}`,
      actions.map(({ key, label, run }) => button(label, run, { key })),
    ),
    visits.length > 0 && h("div.card.timeline", h("h3", "Timeline"), timeline(visits)),
    sightings.element,
  );
}
