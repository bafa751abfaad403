import { get, post } from "../parts/api.js";
import { button, choice, counted, fill, h, heading, labelled, link, number, SIDES } from "../parts/dom.js";
import { onStatus, refreshStatus, status } from "../parts/status.js";
import { tell } from "../parts/toast.js";
import { cancel, send, transferEvents, transfers } from "../parts/uploader.js";

const MEANINGS = {
  identity: "Each folder is one individual, and has its name",
  site: "Each folder is a site",
  none: "Nothing: the photos have no names",
};
const MOST_LISTED = 200;

export default async function add({ signal, setKeys }) {
  const list = h("div.uploads");
  const cards = new Map();
  const [files, folder] = [false, true].map(chooser);
  let reports = [];

  /** A card is only rebuilt when it has news, so that a half-filled form stays. */
  function show() {
    for (const report of reports) {
      const transfer = transfers.get(report.key);
      const isSending = transfer?.done < transfer?.total;
      const news = JSON.stringify([
        report,
        transfer?.done,
        report.outcome && [status.unnamed > 0, status.has_names],
      ]);
      if (!cards.has(report.key))
        cards.set(report.key, list.insertBefore(h("section.card"), list.firstChild));
      const card = cards.get(report.key);
      if (isSending) showSending(card, report.key, transfer);
      else if (card.news !== news) fill(card, STATES[report.state](report), refusals(transfer));
      card.news = news;
    }
    for (const [key, card] of cards) card.hidden = !reports.some((report) => report.key === key);
  }

  async function refresh() {
    reports = await get("/uploads").catch(() => reports);
    show();
  }

  function onTransfer() {
    const known = reports.filter(({ key }) => transfers.get(key)?.done < transfers.get(key)?.total);
    const active = [...transfers.values()].filter(({ done, total }) => done < total);
    if (active.length && known.length === active.length) show();
    else refresh();
  }

  transferEvents.addEventListener("change", onTransfer, { signal });
  onStatus(refresh, signal);
  setKeys([
    { key: "p", label: "Choose photos", run: () => files.click() },
    { key: "f", label: "Choose a folder", run: () => folder.click() },
  ]);
  await refresh();
  return h(
    "div.column",
    heading(
      "Add photos",
      "Copies are kept in a folder beside the catalogue. Your own files stay as they are.",
    ),
    h(
      "div.dropzone",
      h("h2", "Drop photos or a folder here"),
      h(
        "div.actions",
        button("Choose photos", () => files.click(), { key: "p" }),
        button("Choose a folder", () => folder.click(), { key: "f" }),
      ),
      h("p.aside", `JPEG, PNG, TIFF, WebP, BMP or HEIC, up to ${status.most_photo_bytes / 1e6} MB each`),
      files,
      folder,
    ),
    list,
  );
}

function chooser(webkitdirectory) {
  const input = h("input", { type: "file", multiple: true, hidden: true, webkitdirectory });
  input.onchange = () => {
    send([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.value = "";
  };
  return input;
}

const bar = (progress) => h("progress", progress && { value: progress.done, max: progress.total });

/** In place, or Cancel would be gone before a click on it ends. */
function showSending(card, key, { done, total }) {
  if (!card.querySelector("progress"))
    fill(
      card,
      h("h2"),
      bar(null),
      h(
        "div.actions",
        button("Cancel", () => cancel(key)),
      ),
    );
  card.querySelector("h2").textContent = `Copying ${number(done)} of ${counted(total, "file")}`;
  Object.assign(card.querySelector("progress"), { max: total, value: done });
}

function refusals({ refused = [] } = {}) {
  const rows = refused.slice(0, MOST_LISTED).map(({ name, reason }) => h("li", h("b", name), ` ${reason}`));
  return (
    rows.length > 0 &&
    h(
      "details.notes",
      { open: rows.length <= 5 },
      h("summary", `${counted(refused.length, "file")} left out`),
      h("ul", rows),
    )
  );
}

function questions({ key, photos, subfolders, example_subfolders: examples, fault }) {
  if (!photos)
    return [
      h("h2", "No photos arrived"),
      h(
        "div.actions",
        button("Dismiss", () => cancel(key)),
      ),
    ];
  const radio = ([value, label]) =>
    h("label.tick", h("input", { type: "radio", name: "folders", value, required: true }), label);
  const form = h(
    "form",
    h("h2", `${counted(photos, "photo")} ready to add`),
    subfolders > 0 &&
      h(
        "fieldset",
        h(
          "legend",
          `What ${subfolders > 1 ? `do the ${number(subfolders)} folders` : "does the folder"} mean?`,
        ),
        h(
          "p.chips",
          examples.map((name) => h("span", name)),
          subfolders > examples.length && "…",
        ),
        Object.entries(MEANINGS).map(radio),
      ),
    h("p.aside", "If all these photos share a site, side or species, say so. Dates come from the photos."),
    h(
      "div.fields",
      labelled("Site", h("input", { name: "site" })),
      labelled("Side", choice("side", { "": "Unknown or mixed", ...SIDES })),
      labelled("Species", h("input", { name: "species" })),
    ),
    h(
      "label.tick",
      h("input", { type: "checkbox", name: "bursts" }),
      "Shots within a minute of each other show one animal",
    ),
    h("p.problem", { role: "alert" }, fault),
    h(
      "div.actions",
      h("button.button.primary", `Add ${counted(photos, "photo")}`),
      button("Discard", () => cancel(key)),
    ),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    await post(
      `/uploads/${key}/add`,
      Object.fromEntries([...new FormData(form)].filter(([, value]) => value)),
    );
    refreshStatus();
  };
  return form;
}

const underway = ({ key, state, photos, progress }) => [
  h(
    "h2",
    state === "waiting"
      ? `${counted(photos, "photo")} waiting`
      : `Adding ${progress ? `${number(progress.done)} of ${counted(progress.total, "photo")}` : counted(photos, "photo")}`,
  ),
  bar(progress),
  h("p.aside", "You can use the other pages meanwhile, or close this tab."),
  h(
    "div.actions",
    button("Stop", () =>
      post(`/uploads/${key}/stop`).then(() => tell("It stops after the next few photos.")),
    ),
  ),
];

const added = ({ key, outcome }) => [
  h("h2", outcome.summary),
  outcome.notes.map((note) => h("p.aside", note)),
  h(
    "div.actions",
    status.unnamed > 0 &&
      (status.has_names
        ? link("Review", "#/review", ".primary")
        : link("Name the groups", "#/groups", ".primary")),
    status.unnamed > 0
      ? link("See photos and draw boxes", "#/unnamed")
      : link("See the individuals", "#/individuals", ".primary"),
    button("Dismiss", () => cancel(key)),
  ),
];

const STATES = { open: questions, waiting: underway, adding: underway, added };
