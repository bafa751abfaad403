// A picture with zoom and pan: by wheel, drag, double click and pinch.
import { pictureOf } from "./api.js";
import { fill, h } from "./dom.js";

const MOST_ZOOM = 12;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export class Viewer {
  element = h("div.viewer");
  #image = null;
  #zoom = 1;
  #centre = [0.5, 0.5]; // the point of the picture, in fractions, at the middle of the frame
  #pointers = new Map();

  constructor(onChange = () => {}) {
    this.onChange = onChange;
    const frame = this.element;
    new ResizeObserver(() => this.#place()).observe(frame);
    frame.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -150, 150) / 400), event);
    };
    frame.ondblclick = (event) => this.zoomBy(this.#zoom > 1 ? 0 : 3, event);
    frame.onpointerdown = (event) => {
      frame.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    frame.onpointermove = (event) => this.#drag(event);
    frame.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
  }

  /** The thumbnail shows at once, and gives way to the large picture. */
  show(sighting) {
    const alt = `Sighting ${sighting.number}`;
    const [small, large] = ["small", "large"].map((size) =>
      h("img", { src: pictureOf(sighting, size), alt }),
    );
    if (this.element.dataset.shown === small.src) return;
    this.element.dataset.shown = small.src;
    [this.#zoom, this.#centre] = [1, [0.5, 0.5]];
    this.#use(large.complete ? large : small);
    small.onload = () => this.#place();
    large.onload = () => this.#image === small && this.#use(large);
  }

  zoomBy(factor, at = null) {
    const zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    if (at && this.#size()) {
      const { left, top, width, height } = this.element.getBoundingClientRect();
      const offsets = [at.clientX - left - width / 2, at.clientY - top - height / 2];
      const size = this.#size();
      this.#centre = this.#centre.map(
        (c, axis) => c + (offsets[axis] / size[axis]) * (1 - this.#zoom / zoom),
      );
    }
    this.#zoom = zoom;
    this.#place();
  }

  /** Where a point of the picture is on the screen, or null if it is out of view. */
  locate(x, y) {
    if (!this.#size()) return null;
    const [picture, frame] = [this.#image, this.element].map((each) => each.getBoundingClientRect());
    const [left, top] = [picture.left + x * picture.width, picture.top + y * picture.height];
    return left >= frame.left && left <= frame.right && top >= frame.top && top <= frame.bottom
      ? [left, top]
      : null;
  }

  #use(image) {
    this.#image = Object.assign(image, { draggable: false });
    fill(this.element, image);
    this.#place();
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before || !this.#size()) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    const span = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
    if (other) return this.zoomBy(span(event) / span(before), other);
    const moved = [event.clientX - before.clientX, event.clientY - before.clientY];
    this.#centre = this.#centre.map((c, axis) => c - moved[axis] / this.#size()[axis]);
    this.#place();
  }

  #size() {
    const { naturalWidth: width, naturalHeight: height } = this.#image ?? {};
    const scale = this.#zoom * Math.min(this.element.clientWidth / width, this.element.clientHeight / height);
    return width && scale ? [width * scale, height * scale] : null;
  }

  #place() {
    const size = this.#size();
    const frame = [this.element.clientWidth, this.element.clientHeight];
    if (size) {
      const margins = size.map((length, axis) => Math.min(0.5, frame[axis] / length / 2));
      this.#centre = this.#centre.map((c, axis) => clamp(c, margins[axis], 1 - margins[axis]));
      const [left, top] = size.map((length, axis) => `${frame[axis] / 2 - this.#centre[axis] * length}px`);
      Object.assign(this.#image.style, { left, top, width: `${size[0]}px`, height: `${size[1]}px` });
    }
    this.element.classList.toggle("zoomed", this.#zoom > 1);
    this.onChange();
  }
}

export const zoomKeys = (...viewers) =>
  [
    ["+", "Zoom in", 1.4],
    ["-", "Zoom out", 1 / 1.4],
    ["0", "Fit the pictures", 0],
  ].map(([key, label, factor]) => ({
    key,
    label,
    repeats: true,
    run: () => viewers.forEach((viewer) => viewer.zoomBy(factor)),
  }));
