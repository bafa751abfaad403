import { get } from "../parts/api.js";
import { decide } from "../parts/decisions.js";
import { button, emptyState, h, heading, link } from "../parts/dom.js";
import { reload } from "../parts/places.js";

const PAGE = 60;

export default async function history() {
  const rows = h("ol.card.log");
  const more = button("Show more", load);
  let before = null;

  async function load() {
    more.hidden = true;
    const { decisions } = await get("/log", { before, limit: PAGE + 1 });
    rows.append(...decisions.slice(0, PAGE).map(row));
    before = decisions[PAGE - 1]?.number;
    more.hidden = decisions.length <= PAGE;
  }

  await load();
  if (!rows.children.length)
    return emptyState(
      "Nothing has been decided yet",
      "Every change will be listed here.",
      link("Add photos", "#/add", ".primary"),
    );
  return h(
    "div.column",
    heading("History", "Any decision can be undone, unless a later one rests on it."),
    rows,
    h("div.more", more),
  );
}

function row({ number, time, action, summary, undone_by }) {
  const undo = () => decide("undo", { decision: number }).then(reload);
  return h(
    undone_by ? "li.undone" : "li",
    h("span.aside", String(number)),
    h("p", summary),
    h("time.aside", new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })),
    undone_by ? h("span.aside", `Undone by ${undone_by}`) : button(action === "undo" ? "Redo" : "Undo", undo),
  );
}
