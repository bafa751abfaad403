// A grid of sightings that can be ticked, and a closer look at one.
import { pictureOf } from "./api.js";
import { facts } from "./comparison.js";
import { showDialog } from "./dialogs.js";
import { day, fileOf, h, SIDES } from "./dom.js";
import { gridKeys, press } from "./keys.js";
import { Viewer, zoomKeys } from "./viewer.js";

export class Tiles {
  element = h("div.tiles");
  #ticks = new Map();

  /** `actions` gives the buttons that go with a closer look at a sighting. */
  constructor(onChange, actions = () => []) {
    Object.assign(this, { onChange, actions });
    const tickFocused = () => document.activeElement.closest(".tile")?.querySelector("input").click();
    this.keys = [
      ...gridKeys(this.element),
      { key: "x", label: "Tick or untick this photo", run: tickFocused },
      { key: "a", label: "Tick all, or none", run: () => this.tickAll() },
    ];
  }

  get ticked() {
    return [...this.#ticks].filter(([, tick]) => tick.checked).map(([sighting]) => sighting);
  }

  add(sightings, checked = false) {
    for (const sighting of sightings) {
      const { number, date, site, side } = sighting;
      const tick = h("input", {
        type: "checkbox",
        checked,
        ariaLabel: `Sighting ${number}`,
        onchange: this.onChange,
      });
      const picture = h("img", {
        src: pictureOf(sighting),
        alt: `Enlarge sighting ${number}`,
        loading: "lazy",
      });
      const caption = [date && day(date), site, SIDES[side]].filter(Boolean).join(" · ") || fileOf(sighting);
      this.#ticks.set(sighting, tick);
      this.element.append(
        h(
          "div.tile",
          h("button", { onclick: () => enlarge(sighting, this.actions) }, picture),
          h("label", { title: caption }, tick, h("span", caption)),
        ),
      );
    }
  }

  tickAll(checked = this.ticked.length < this.#ticks.size) {
    for (const tick of this.#ticks.values()) tick.checked = checked;
    this.onChange();
  }
}

export function enlarge(sighting, actions) {
  const viewer = new Viewer();
  const buttons = h("div.actions", actions(sighting));
  buttons.addEventListener("click", ({ target }) => target.closest(".button") && dialog.close(), {
    capture: true,
  });
  const dialog = showDialog(
    `Sighting ${sighting.number}`,
    [facts(sighting), viewer.element, buttons],
    ".wide",
  );
  dialog.onkeydown = (event) => void press(zoomKeys(viewer), event);
  viewer.show(sighting);
}
