import { get, pictureOf, post } from "../parts/api.js";
import { editBox } from "../parts/boxes.js";
import { Comparison } from "../parts/comparison.js";
import { decide, remember, undoLast } from "../parts/decisions.js";
import { button, chanceTag, emptyState, fill, h, link, percent } from "../parts/dom.js";
import { pickIndividual } from "../parts/picker.js";
import { go, placeOf } from "../parts/places.js";
import { editDetails } from "../parts/sightings.js";
import { onStatus, refreshStatus, status } from "../parts/status.js";

/** The first waiting sighting other than `except`, with its candidates. Its pictures start to load. */
async function loadCard(number = null, except = null) {
  number ??= (await get("/queue", { limit: 2 })).sightings.find((waiting) => waiting !== except);
  if (!number) return null;
  const card = await get(`/sightings/${number}/candidates`);
  if (card.sighting.identity !== null) return loadCard(null, except);
  for (const each of card.candidates)
    Object.assign(each, { photos: [card.sightings[each.sighting]], shown: 0 });
  card.best = card.candidates[0];
  const pair = [card.sighting, card.best?.photos[0]].filter(Boolean);
  card.preloaded = pair.map((sighting) => h("img", { src: pictureOf(sighting, "large") }));
  return card;
}

export default async function review({ query, signal, setKeys }) {
  const comparison = new Comparison();
  const strip = h("div.strip");
  const page = h("div.review");
  let card = await loadCard(query.get("sighting"));
  let place = 0;
  let ahead;
  let isBusy = false;
  const candidate = () => card.candidates[place];
  const here = () => `#/review?sighting=${card.sighting.number}`;
  const again = () => go(here());

  async function decision(action, body) {
    try {
      await decide(action, { ...body, seen: card.revision }, here());
    } catch (fault) {
      if (fault.status === 400) again(); // perhaps the candidate was renamed or merged meanwhile
      throw fault;
    }
  }

  function begin(next) {
    [card, place] = [next, 0];
    if (!card) return fill(page, finished());
    if (!page.contains(strip))
      fill(page, comparison.element, h("div.choices", strip, h("div.actions", tools)), controls);
    ahead = loadCard(null, card.sighting.number).catch(() => null);
    draw();
  }

  /** A surprise, such as a new individual, may be the next photo's match, which the card loaded ahead lacks. */
  const advance = async (isFresh = false) => begin((!isFresh && (await ahead)) || (await loadCard()));

  function draw() {
    const novelty =
      card.decision === "new" && h("span.tag.warning", `Likely new: ${percent(card.probability_new)}`);
    const title = [
      h("h2", `Sighting ${card.sighting.number}`),
      novelty,
      card.skipped && h("span.tag", "Skipped before"),
    ];
    const other = candidate()
      ? { sighting: candidate().photos[candidate().shown], title: titleOf(candidate(), card.sighting, turn) }
      : { instead: nobody(card.note) };
    comparison.show({ sighting: card.sighting, title }, other);
    fill(
      strip,
      card.candidates.map((each, at) => thumbnail(each, at === place, () => choose(at))),
    );
    for (const control of controls.querySelectorAll(".primary, .danger")) control.disabled = !candidate();
  }

  function choose(wanted) {
    place = Math.max(0, Math.min(wanted, card.candidates.length - 1));
    draw();
  }

  async function turn(step) {
    const chosen = candidate();
    if (!chosen) return;
    chosen.loading ??= get("/sightings", { identity: chosen.identity, limit: 200 }).then(({ sightings }) => {
      chosen.photos.push(...sightings.filter(({ number }) => number !== chosen.sighting));
      chosen.isWhole = true;
    });
    await chosen.loading;
    chosen.shown = (chosen.shown + step + chosen.photos.length) % chosen.photos.length;
    if (card) draw();
  }

  async function name(identity, isSurprise) {
    await decision("name", { sightings: [card.sighting.number], identity });
    await advance(isSurprise);
  }

  async function different() {
    const rejected = candidate();
    await decision("reject", { sighting: card.sighting.number, identity: rejected.identity });
    card.candidates = card.candidates.filter((each) => each !== rejected);
    choose(place);
  }

  async function skip() {
    await post(`/queue/${card.sighting.number}/skip`);
    remember(`Skipped sighting ${card.sighting.number}. It comes back last.`, here());
    await advance();
  }

  async function find() {
    const chosen = await pickIndividual("Compare with, or give a new name", { allowNew: true });
    if (!chosen) return;
    if (!chosen.cover) return name(chosen.name, true);
    const found = {
      identity: chosen.name,
      sighting: chosen.cover.number,
      probability: null,
      photos: [chosen.cover],
      shown: 0,
    };
    if (!card.candidates.some(({ identity }) => identity === chosen.name)) card.candidates.push(found);
    choose(card.candidates.findIndex(({ identity }) => identity === chosen.name));
  }

  /** A key pressed too early is dropped, so that it never decides a pair that nobody has seen. */
  const alone = (run) => async () => {
    if (isBusy || !card) return;
    [isBusy, page.ariaBusy] = [true, "true"];
    await Promise.resolve(run()).finally(() => ([isBusy, page.ariaBusy] = [false, null]));
  };
  const guarded = (actions) => actions.map((action) => ({ ...action, run: alone(action.run) }));
  const asButton = ({ key, label, run, kind }) => button(label, run, { key, kind });
  const verdicts = guarded([
    {
      key: "s",
      label: "Same",
      run: () => candidate() && name(candidate().identity, candidate() !== card.best),
      kind: ".primary",
    },
    { key: "d", label: "Different", run: () => candidate() && different(), kind: ".danger" },
    { key: "n", label: "New individual", run: () => name(null, true) },
    { key: "k", label: "Skip", run: skip },
    { key: "u", label: "Undo", run: undoLast },
  ]);
  const edits = guarded([
    { key: "f", label: "Find or name", run: find },
    { key: "b", label: "Edit box", run: () => editBox(card.sighting.number, again, here()) },
    {
      key: "e",
      label: "Edit details",
      run: () => editDetails([card.sighting], card.revision, again, here()),
    },
  ]);
  const moves = [
    { key: "←", label: "Candidate before", run: () => choose(place - 1) },
    { key: "→", label: "Next candidate", run: () => choose(place + 1) },
    { key: "↑", label: "Its photo before", run: () => turn(-1) },
    { key: "↓", label: "Its next photo", run: () => turn(1) },
  ].map((move) => ({ ...move, run: () => card && !isBusy && move.run() }));
  const tools = [comparison.marksButton, edits.map(asButton)];
  const controls = h("div.verdicts", verdicts.map(asButton));

  // Undo must also work once the queue is empty, so its key stays the app's.
  setKeys([...verdicts.slice(0, -1), ...moves, ...edits, ...comparison.keys]);
  onStatus(() => card || isBusy || !status.unnamed || loadCard().then((next) => card || begin(next)), signal);
  if (!signal.aborted) history.replaceState(null, "", "#/review");
  if (!card) await refreshStatus();
  begin(card);
  return page;
}

function titleOf({ identity, probability, photos, shown, isWhole }, sighting, turn) {
  const sides = [sighting.side, photos[shown].side].sort().join();
  const arrow = (step, label, sign) =>
    h("button", { ariaLabel: label, title: label, onclick: () => turn(step) }, sign);
  return [
    h("h2", h("a", { href: placeOf(identity), title: identity }, identity)),
    chanceTag(probability),
    sides === "left,right" && h("span.tag.warning", "Other side"),
    h(
      "span.pager",
      isWhole ? `Photo ${shown + 1} of ${photos.length}` : "Other photos",
      arrow(-1, "Photo before", "↑"),
      arrow(1, "Next photo", "↓"),
    ),
  ];
}

const thumbnail = ({ identity, probability, photos }, isChosen, onclick) =>
  h(
    "button",
    { onclick, ariaPressed: String(isChosen), title: identity },
    h("img", { src: pictureOf(photos[0]), alt: "" }),
    h("span", h("b", identity), probability !== null && percent(probability)),
  );

const nobody = (note) =>
  status.has_names
    ? emptyState(
        "No candidate is left",
        note ?? "Make it a new individual, find one by name, or skip it for now.",
      )
    : emptyState(
        "Nobody has a name yet",
        "Make this the first individual, or start faster from the suggested groups.",
        link("Name the groups", "#/groups"),
      );

const finished = () =>
  emptyState(
    "Nothing waits for review",
    status.adding
      ? "Photos are being added, and will appear here."
      : "Photos without a name appear here, surest match first.",
    link("Add photos", "#/add", ".primary"),
    link("Check the names", "#/checks"),
  );
