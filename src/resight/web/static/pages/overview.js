import { get } from "../parts/api.js";
import { discoveryCurve } from "../parts/charts.js";
import { counted, h, heading, link, number } from "../parts/dom.js";
import { exportCards } from "../parts/exports.js";
import { status } from "../parts/status.js";

const STEPS = [
  ["Add photos", "Drop files or a folder anywhere on this page. They need no names."],
  ["Name the groups", "Resight suggests which photos show one animal. You confirm each group."],
  ["Review the rest", "Each photo stands beside its likeliest matches. One key decides."],
];

export default async function overview() {
  const { counts, known_by_day: byDay, known_by_sighting: bySighting } = (await get("/overview")).overview;
  if (!counts.sightings) return welcome();
  const figure = (label, value, href) =>
    h(href ? "a.card" : "div.card", href && { href }, h("span.value", number(value)), label);
  const points = byDay.length ? byDay : bySighting;
  const next = counts.individuals
    ? link(`Review ${counted(counts.unnamed, "sighting")}`, "#/review", ".primary")
    : link("Name the groups", "#/groups", ".primary");
  return h(
    "div.column",
    heading(
      status.catalog,
      "Every name here was given or confirmed by a person.",
      counts.unnamed > 0 && next,
    ),
    h(
      "div.figures",
      figure("Individuals", counts.individuals, "#/individuals"),
      figure("Sightings", counts.sightings),
      figure("Unnamed", counts.unnamed, "#/unnamed"),
      figure("Encounters", counts.encounters),
      figure("Sites", counts.sites),
    ),
    points.length > 0 &&
      h(
        "section.card",
        h("h2", "Discovery curve"),
        h(
          "p.aside",
          `Individuals known, by ${byDay.length ? "date" : "sighting number, since none has a date"}. It levels off once most of the population has been seen.`,
        ),
        discoveryCurve(points, byDay.length > 0),
      ),
    h("section", h("h2", "Exports"), exportCards()),
    h(
      "footer.aside",
      `Model: ${status.model}, ${status.markings ? "with" : "without"} markings · `,
      h("a", { href: "/docs" }, "HTTP API"),
    ),
  );
}

const welcome = () =>
  h(
    "div.column",
    heading(`Welcome to ${status.catalog}`, "This catalogue is empty. Three steps fill it."),
    h(
      "ol.steps",
      STEPS.map(([title, text]) => h("li.card", h("h2", title), h("p", text))),
    ),
    link("Add photos", "#/add", ".primary.large"),
  );
