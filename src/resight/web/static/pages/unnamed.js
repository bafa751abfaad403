import { emptyState, h, heading, link } from "../parts/dom.js";
import { sightingsOf } from "../parts/sightings.js";

export default async function unnamed({ setKeys }) {
  const sightings = await sightingsOf(null);
  if (sightings.isEmpty)
    return emptyState("Every sighting has a name", "", link("Individuals", "#/individuals"));
  setKeys(sightings.keys);
  return h(
    "div.column",
    h("a.back", { href: "#/individuals" }, "← Individuals"),
    heading(
      "Unnamed sightings",
      "Open a photo to draw a box around its animal. Tick photos to name or remove them together.",
      link("Review", "#/review", ".primary"),
    ),
    sightings.element,
  );
}
