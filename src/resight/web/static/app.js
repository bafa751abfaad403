// The frame around the pages. A page is a function from its context to the element that shows it.
import add from "./pages/add.js";
import checks from "./pages/checks.js";
import groups from "./pages/groups.js";
import history from "./pages/history.js";
import individual from "./pages/individual.js";
import individuals from "./pages/individuals.js";
import overview from "./pages/overview.js";
import review from "./pages/review.js";
import search from "./pages/search.js";
import unnamed from "./pages/unnamed.js";
import { undoLast } from "./parts/decisions.js";
import { emptyState, h, link, number } from "./parts/dom.js";
import { setGlobalKeys, setPageKeys, showKeys } from "./parts/keys.js";
import { go } from "./parts/places.js";
import { onStatus, refreshStatus, status, underway } from "./parts/status.js";
import { complain } from "./parts/toast.js";
import { acceptDrops } from "./parts/uploader.js";

const PAGES = { add, checks, groups, history, individual, individuals, overview, review, search, unnamed };
const TABS = [
  ["overview", "Overview", "o"],
  ["add", "Add photos", "a"],
  ["groups", "Groups", "g"],
  ["review", "Review", "r"],
  ["individuals", "Individuals", "i"],
  ["search", "Search", "s"],
  ["checks", "Checks", "c"],
  ["history", "History", "h"],
];
const UNDER = { individual: "individuals", unnamed: "individuals" };
const main = document.querySelector("main");
const waiting = h("span.badge");
let leaving = new AbortController();
let shownHash;

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(PAGES, path) ? path : "overview";
  const tab = TABS.find(([tab]) => tab === (UNDER[name] ?? name));
  for (const a of document.querySelectorAll("nav a"))
    a.ariaCurrent = a.hash === `#/${tab[0]}` ? "page" : null;
  document.title = `${tab[1]} · ${status.catalog} · Resight`;
  document.querySelector("dialog")?.close();
  setPageKeys([]);
  main.ariaBusy = "true";
  let keys = [];
  const context = { query: new URLSearchParams(query), signal, setKeys: (list) => (keys = list) };
  const page = await PAGES[name](context).catch((fault) =>
    emptyState("This page cannot be shown", fault.message, link("Back to the overview", "#/overview")),
  );
  if (signal.aborted) return;
  main.replaceChildren(page);
  main.ariaBusy = null;
  main.focus({ preventScroll: true });
  setPageKeys(keys);
  if (shownHash !== location.hash) main.scrollTo(0, 0);
  shownHash = location.hash;
}

function showStatus() {
  const { unnamed, fault } = status;
  const [activity, trouble] = ["activity", "trouble"].map((id) => document.getElementById(id));
  const [work, doing, place] = underway() ?? [];
  document.getElementById("catalog").textContent = status.catalog;
  waiting.textContent = unnamed ? number(unnamed) : "";
  activity.hidden = !work;
  if (work) {
    activity.href = place;
    activity.replaceChildren(
      `${doing} ${number(work.done)} of ${number(work.total)}`,
      h("progress", { value: work.done, max: work.total }),
    );
  }
  trouble.hidden = !fault;
  trouble.textContent = fault ?? "";
}

document
  .querySelector("nav")
  .append(...TABS.map(([name, label]) => h("a", { href: `#/${name}` }, label, name === "review" && waiting)));
document.getElementById("help").onclick = showKeys;
setGlobalKeys([
  { key: "u", label: "Undo your last decision", run: undoLast },
  { key: "?", label: "Show these keys", run: showKeys },
  ...TABS.map(([name, label, key]) => ({ key: `g ${key}`, label, run: () => go(`#/${name}`) })),
]);
addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  complain(event.reason);
  if (event.reason.constructor === Error) event.preventDefault(); // a refusal, and no bug for the console
});
acceptDrops();
onStatus(showStatus);
await refreshStatus();
if (location.hash) show();
else location.replace(status.unnamed && status.has_names ? "#/review" : "#/overview");
