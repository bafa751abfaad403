import { get, pictureOf, post } from "../parts/api.js";
import { showComparison } from "../parts/comparison.js";
import { decide } from "../parts/decisions.js";
import { button, chanceTag, emptyState, fill, h, heading, link, number } from "../parts/dom.js";
import { refreshStatus, status } from "../parts/status.js";

export default async function checks({ signal, setKeys }) {
  await refreshStatus();
  if (!status.has_names)
    return emptyState(
      "Nothing to check yet",
      "Checks look for mistakes among names.",
      link("Review", "#/review", ".primary"),
    );
  const [state, lists] = [h("div"), h("div")];
  let timer;

  async function refresh() {
    const { revision, findings, is_outdated, sightings } = await get("/doubts");
    const { progress, as_of, duplicates, misnamed } = findings;
    if (as_of === null) return check();
    clearTimeout(timer);
    if (progress && !signal.aborted) timer = setTimeout(refresh, 800);
    fill(
      state,
      progress
        ? h(
            "div.card",
            h("b", `Checking ${number(progress.done)} of ${number(progress.total)} sightings`),
            h("progress", { value: progress.done, max: progress.total }),
          )
        : is_outdated &&
            h("p.notes", "The catalogue has changed since this check. Check again to include the changes."),
    );
    const section = (title, doubts, kind, ifNone) =>
      h(
        "section",
        h("h2", title),
        doubts.length
          ? h(
              "div.doubts",
              doubts.map((doubt) => card(doubt, kind, sightings, revision, refresh)),
            )
          : h("p.aside", progress ? "None so far." : ifNone),
      );
    const news = JSON.stringify([duplicates, misnamed, !progress, revision]);
    if (lists.news !== news) {
      fill(
        lists,
        section("Likely duplicates", duplicates, DUPLICATE, "No two individuals look like one animal."),
        section(
          "Sightings that look misnamed",
          misnamed,
          MISNAMED,
          "No sighting looks more like another individual than its own.",
        ),
      );
    }
    lists.news = news;
  }

  const check = () => post("/doubts").then(refresh);
  setKeys([
    { key: "c", label: "Check again", run: check },
    { key: "o", label: "Open the first doubt", run: () => lists.querySelector("button")?.click() },
  ]);
  await refresh();
  return h(
    "div.column",
    heading(
      "Checks",
      "Each named sighting is matched against the other individuals.",
      button("Check again", check, { key: "c" }),
    ),
    state,
    lists,
  );
}

const DUPLICATE = {
  question: ({ identity, rival }) => `Are ${identity} and ${rival.identity} one animal?`,
  yes: ({ identity, rival }) => [`Merge into ${rival.identity}`, "merge", { identity, into: rival.identity }],
  no: () => "They are two animals",
};
const MISNAMED = {
  question: ({ sighting, identity, rival }) =>
    `Is sighting ${sighting} of ${identity} really ${rival.identity}?`,
  yes: ({ sighting, rival }) => [
    `Move to ${rival.identity}`,
    "name",
    { sightings: [sighting], identity: rival.identity },
  ],
  no: ({ rival }) => `It is not ${rival.identity}`,
};

function card(doubt, kind, sightings, seen, refresh) {
  const { sighting, rival } = doubt;
  const pair = [sightings[sighting], sightings[rival.sighting]];
  const [label, action, body] = kind.yes(doubt);
  const settle = async (_, pressed) => {
    if (pressed === "no") await decide("reject", { sighting, identity: rival.identity, seen });
    else if (pressed === "reverse")
      await decide("merge", { identity: rival.identity, into: doubt.identity, seen });
    else await decide(action, { ...body, seen });
    await refresh();
  };
  const others = () => [
    kind === DUPLICATE && h("button.button", { value: "reverse" }, `Merge into ${doubt.identity}`),
    h("button.button", { value: "no" }, kind.no(doubt)),
  ];
  const open = () => showComparison(kind.question(doubt), pair, label, settle, others());
  return h(
    "button.card",
    { onclick: open },
    pair.map((each) =>
      h(
        "figure",
        h("img", { src: pictureOf(each), alt: "", loading: "lazy" }),
        h("figcaption", each.identity),
      ),
    ),
    h("p", kind.question(doubt), chanceTag(rival.probability)),
  );
}
