// Downloads of every export.
import { post } from "./api.js";
import { showDialog, showForm } from "./dialogs.js";
import { choice, counted, h, labelled, SIDES } from "./dom.js";
import { tell } from "./toast.js";

const FORMATS = [
  ["xlsx", "Table", "Every sighting with its name and your own columns.", ["kind", "coordinates"]],
  ["folders", "Folders", "A folder of pictures for each individual.", ["coordinates"]],
  ["mark", "MARK", "A capture history for each individual. Needs dates.", ["occasion"]],
  [
    "secr",
    "secr",
    "Captures and traps. Needs dates, sites and a table of sites.",
    ["occasion", "sites", "coordinates"],
  ],
  [
    "wildbook",
    "Wildbook",
    "Pictures and workbooks for bulk import. Needs dates and sites.",
    ["latin", "maybeSites", "coordinates"],
  ],
  [
    "camtrap",
    "Camtrap DP",
    "A data package with photos and positions. Needs dates and sites.",
    ["latin", "sites", "needsCoordinates"],
  ],
];

const sites = (required) =>
  labelled(
    required ? "Table of sites" : "Table of sites (optional)",
    h("input", { type: "file", name: "sites", accept: ".csv,.xlsx", required }),
    "CSV or xlsx: site, latitude, longitude, and perhaps timezone, start and end.",
  );
const coordinates = (required) =>
  h(
    "label.tick",
    h("input", { type: "checkbox", name: "coordinates", required }),
    "Include positions, which may lead others to the animals",
  );
const FIELDS = {
  kind: () =>
    labelled(
      "File",
      choice("format", { xlsx: "Excel (.xlsx)", csv: "CSV", tsv: "TSV", parquet: "Parquet" }, "xlsx"),
    ),
  occasion: () =>
    labelled(
      "Length of an occasion",
      h("input", { name: "occasion", required: true, pattern: "day|week|month|year|[1-9][0-9]{0,4}" }),
      "day, week, month, year, or a number of days",
    ),
  latin: () =>
    labelled(
      "Scientific name",
      h("input", { name: "scientific_name" }),
      "Like Equus quagga. Blank: the sightings' species.",
    ),
  sites: () => sites(true),
  maybeSites: () => sites(false),
  coordinates: () => coordinates(false),
  needsCoordinates: () => coordinates(true),
};

async function base64(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

async function download(format, values) {
  const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
  const table = values.sites?.size ? await base64(values.sites) : null;
  const { key, name, sightings, notes } = await post("/exports", { format, ...given, sites: table });
  const summary = `Exported ${counted(sightings, "sighting")} to ${name}.`;
  h("a", { href: `/api/exports/${key}`, download: name }).click();
  if (notes.length)
    showDialog("About this export", [
      h("p", summary),
      h(
        "ul.notes",
        notes.map((note) => h("li", note)),
      ),
    ]);
  else tell(summary);
}

function ask([format, title, about, fields]) {
  const narrowing = h(
    "div.fields",
    labelled("From", h("input", { type: "date", name: "start" })),
    labelled("To", h("input", { type: "date", name: "end" })),
    labelled("Side", choice("side", { "": "Any", ...SIDES })),
    labelled("Species", h("input", { name: "species", placeholder: "Any" })),
  );
  const content = [
    h("p.aside", about),
    fields.map((field) => FIELDS[field]()),
    h("h3", "Only these sightings"),
    narrowing,
  ];
  showForm(`Export: ${title}`, content, "Download", (values) => download(format, values));
}

export const exportCards = () =>
  h(
    "div.exports",
    FORMATS.map((format) =>
      h("button.card", { onclick: () => ask(format) }, h("b", format[1]), h("span", format[2])),
    ),
  );
