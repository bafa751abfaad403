// The discovery curve and an individual's timeline, drawn to the width that they get.
import { counted, day, fill, h, number, svg } from "./dom.js";

const DAY = 86_400_000;
const asDay = (time) => day(new Date(time).toISOString());
const scale = (low, high, from, to) => (value) =>
  from + (high > low ? (value - low) / (high - low) : 0.5) * (to - from);
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

function chart(label, height, draw) {
  const frame = h("div.chart", { role: "img", ariaLabel: label });
  frame.style.height = `${height}px`;
  const redraw = () =>
    frame.clientWidth &&
    fill(frame, svg("svg", { width: frame.clientWidth, height }, draw(frame.clientWidth)));
  new ResizeObserver(redraw).observe(frame);
  return frame;
}

function ticks(low, high, most, unit = 1) {
  const rough = Math.max(1, (high - low) / unit / most);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, place) => low + place * step);
}

export function discoveryCurve(points, byDay) {
  const places = points.map(([place]) => (byDay ? Date.parse(place) : place));
  const [low, high, top] = [byDay ? places[0] - DAY : 0, places.at(-1), points.at(-1)[1]];
  return chart(`Discovery curve, reaching ${counted(top, "individual")}`, 240, (width) => {
    const [x, y] = [scale(low, high, 44, width - 44), scale(0, top, 212, 14)];
    const steps = `M${x(low)} ${y(0)}${points.map(([, known], at) => `H${x(places[at])}V${y(known)}`).join("")}h20`;
    return [
      ticks(0, top, 5).map((known) => [
        svg("path", { class: "rule", d: `M44 ${y(known)}H${width - 24}` }),
        text(34, y(known) + 4, "end", number(known)),
      ]),
      ticks(low, high, width / 130, byDay ? DAY : 1).map((at) =>
        text(x(at), 232, "middle", byDay ? asDay(at) : number(at)),
      ),
      svg("path", { class: "area", d: `${steps}V${y(0)}Z` }),
      svg("path", { class: "curve", d: steps }),
    ];
  });
}

export function timeline(visits) {
  const sites = [...new Set(visits.map(({ site }) => site))].sort();
  const [low, high] = [visits[0], visits.at(-1)].map((visit) => Date.parse(visit.day));
  const y = (site) => 18 + 28 * sites.indexOf(site);
  const bottom = 28 * sites.length + 24;
  return chart(
    `Seen on ${counted(new Set(visits.map((visit) => visit.day)).size, "day")}`,
    bottom + 6,
    (width) => {
      const left = sites.some(Boolean) ? 130 : 20;
      const x = scale(low, high, left + 30, width - 44);
      const shortened = (site) => (site.length > 17 ? `${site.slice(0, 16)}…` : site);
      return [
        sites.map((site) => [
          svg("path", { class: "rule", d: `M${left} ${y(site)}H${width - 14}` }),
          sites.some(Boolean) && text(0, y(site) + 4, "start", shortened(site ?? "No site")),
        ]),
        ticks(low, high, width / 150, DAY).map((at) => text(x(at), bottom, "middle", asDay(at))),
        visits.map(({ day: when, site, sightings }) => {
          const dot = {
            class: "dot",
            cx: x(Date.parse(when)),
            cy: y(site),
            r: Math.min(11, 3.5 + 1.5 * Math.sqrt(sightings)),
          };
          return svg("circle", dot, svg("title", {}, `${day(when)}: ${counted(sightings, "sighting")}`));
        }),
      ];
    },
  );
}
