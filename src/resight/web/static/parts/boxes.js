// Drawing a box around an animal, on its whole photo.
import { get, pictureOf } from "./api.js";
import { decide } from "./decisions.js";
import { showForm } from "./dialogs.js";
import { fill, h, svg } from "./dom.js";

const SMALLEST = 8; // pixels of the photo
const GRIP = 18; // pixels of the screen
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export async function editBox(number, onDone, back) {
  const { revision, sighting, beside } = await get(`/sightings/${number}`);
  const size = sighting.photo_size;
  const inside = (point) => point.map((value, axis) => Math.round(Math.min(size[axis], Math.max(0, value))));
  const [x, y, width, height] = sighting.bbox ?? [0, 0, ...size];
  let corners = [inside([x, y]), inside([x + width, y + height])];
  const boxOf = ([a, b]) => [
    Math.min(a[0], b[0]),
    Math.min(a[1], b[1]),
    Math.abs(a[0] - b[0]),
    Math.abs(a[1] - b[1]),
  ];
  const rectangle = ([x, y, width, height], kind) => svg("rect", { x, y, width, height, class: kind });
  const allCorners = ([[x, y], [u, v]] = corners) => [
    [x, y],
    [u, y],
    [u, v],
    [x, v],
  ];

  const drawn = svg("g");
  const photo = svg("image", { href: pictureOf(sighting, "whole"), width: size[0], height: size[1] });
  const others = beside.filter(({ bbox }) => bbox).map(({ bbox }) => rectangle(bbox, "other"));
  const sheet = svg("svg", { class: "boxing", viewBox: `0 0 ${size.join(" ")}` }, photo, others, drawn);
  const hint = h(
    "p.aside",
    "Drag to draw a box, or drag a corner. Arrow keys move it, and with Shift resize it.",
  );
  photo.onerror = () =>
    fill(hint, "The original photo is missing or has changed, so its box cannot be edited.");

  function draw() {
    const shade = `M0 0H${size[0]}V${size[1]}H0Z M${allCorners().join(" ")}Z`;
    const grips = allCorners().map((corner) => svg("path", { class: "grip", d: `M${corner}h0` }));
    fill(drawn, svg("path", { class: "shade", d: shade }), rectangle(boxOf(corners), "own"), grips);
  }

  function pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(sheet.getScreenCTM().inverse());
    return inside([x, y]);
  }

  function change(wanted) {
    if (
      boxOf(wanted)
        .slice(2)
        .every((length) => length >= SMALLEST)
    )
      corners = wanted;
    draw();
  }

  sheet.onpointerdown = (event) => {
    const [start, reach] = [pointOf(event), GRIP / sheet.getScreenCTM().a];
    const held = allCorners().findIndex(([x, y]) => Math.hypot(x - start[0], y - start[1]) < reach);
    const anchor = held < 0 ? start : allCorners()[(held + 2) % 4];
    sheet.setPointerCapture(event.pointerId);
    sheet.onpointermove = (move) => change([anchor, pointOf(move)]);
  };
  sheet.onlostpointercapture = () => (sheet.onpointermove = null);

  async function save(_, pressed) {
    const box = boxOf(corners);
    const bbox = pressed === "whole" || (box[2] === size[0] && box[3] === size[1]) ? null : box;
    if (pressed !== "another") await decide("set-box", { sighting: number, bbox, seen: revision }, back);
    else if (bbox) await decide("add-box", { sighting: number, bbox }, back);
    else throw new Error("Draw a box around the other animal first.");
    onDone();
  }

  draw();
  const buttons = [
    h("button.button", { value: "another" }, "Add as another animal"),
    sighting.bbox && h("button.button", { value: "whole" }, "Use the whole photo"),
  ];
  const dialog = showForm(`Box of sighting ${number}`, [hint, sheet], "Save box", save, {
    kind: ".wide",
    others: buttons,
  });
  dialog.onkeydown = ({ key, shiftKey }) => {
    const [x, y, width, height] = boxOf(corners);
    const moved = (point) =>
      inside(point.map((value, axis) => value + (ARROWS[key][axis] * size[axis]) / 50));
    if (ARROWS[key]) change([shiftKey ? [x, y] : moved([x, y]), moved([x + width, y + height])]);
  };
}
