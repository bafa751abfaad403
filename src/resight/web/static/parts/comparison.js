// Two sightings side by side, with the marks that they share.
import { get } from "./api.js";
import { showForm } from "./dialogs.js";
import { button, fileOf, fill, h, moment, SIDES, svg } from "./dom.js";
import { press } from "./keys.js";
import { status } from "./status.js";
import { Viewer, zoomKeys } from "./viewer.js";

const COLOURS = ["#ffd23f", "#ff6b9d", "#4cc9f0", "#9dff5c", "#ff9f43", "#c9a0ff"];
const MOST_MARKS = 30;
let showsMarks = false;

export function facts(sighting) {
  const { date, site, side, species } = sighting;
  const known = [date && moment(date), site, side && `${SIDES[side]} side`, species].filter(Boolean);
  return h(
    "p.facts",
    known.map((fact) => h("span", fact)),
    h("span.file", { title: fileOf(sighting) }, fileOf(sighting)),
  );
}

export class Comparison {
  #lines = svg("svg", { class: "marks" });
  #viewers = [0, 1].map(() => new Viewer(() => this.#draw()));
  #panes = [h("figure.pane"), h("figure.pane")];
  #count = h("span.count");
  #pair = null;
  #marks = [];

  constructor() {
    this.element = h("div.comparison", this.#panes, this.#lines);
    const toggle = () => {
      showsMarks = !showsMarks;
      this.#loadMarks();
    };
    this.marksButton = status.markings && button(["Marks", this.#count], toggle, { key: "m" });
    this.keys = [
      ...(status.markings ? [{ key: "m", label: "Show or hide the matching marks", run: toggle }] : []),
      ...zoomKeys(...this.#viewers),
    ];
  }

  /** Each side is { sighting, title }, or { instead } with an element to show in its place. */
  show(...sides) {
    sides.forEach(({ sighting, title, instead }, side) => {
      const viewer = this.#viewers[side];
      fill(this.#panes[side], instead ?? [h("figcaption", h("div", title), facts(sighting)), viewer.element]);
      if (sighting) viewer.show(sighting);
    });
    this.#pair = sides.every(({ sighting }) => sighting)
      ? sides.map(({ sighting }) => sighting.number)
      : null;
    this.#loadMarks();
  }

  async #loadMarks() {
    const pair = this.#pair;
    if (this.marksButton) this.marksButton.ariaPressed = String(showsMarks);
    this.#marks = [];
    this.#count.textContent = "";
    this.#draw();
    if (!pair || !showsMarks) return;
    const { marks } = await get(`/sightings/${pair[0]}/marks/${pair[1]}`);
    if (pair !== this.#pair || !showsMarks) return;
    this.#marks = marks.slice(0, MOST_MARKS);
    this.#count.textContent = marks.length ? "" : "(none)";
    this.#draw();
  }

  #draw() {
    const { left, top } = this.#lines.getBoundingClientRect();
    const shapes = this.#marks.map(([x, y, otherX, otherY], place) => {
      const ends = [this.#viewers[0].locate(x, y), this.#viewers[1].locate(otherX, otherY)];
      const points = ends.filter(Boolean).map(([across, down]) => [across - left, down - top]);
      const rings = points.map(([cx, cy]) => svg("circle", { cx, cy, r: 6 }));
      return svg(
        "g",
        { stroke: COLOURS[place % COLOURS.length] },
        svg("polyline", { points: points.join(" ") }),
        rings,
      );
    });
    fill(this.#lines, shapes);
  }
}

/** A last look at two sightings before a decision. The rest is as for `showForm`. */
export function showComparison(title, sightings, label, submit, others = []) {
  const comparison = new Comparison();
  comparison.show(
    ...sightings.map((sighting) => ({
      sighting,
      title: h("h3", sighting.identity ?? `Sighting ${sighting.number}`),
    })),
  );
  const options = { kind: ".wide", others: [others, comparison.marksButton] };
  showForm(title, comparison.element, label, submit, options).onkeydown = (event) =>
    void press(comparison.keys, event);
}
