// Building elements. Text only ever becomes text nodes, so a name cannot become markup.

/** h("a.button", { href }, "Label"). The properties are optional; children may be nested, or false. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  return fill(element, rest);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const kbd = (key) => h("kbd", { ariaHidden: "true" }, key.length === 1 ? key.toUpperCase() : key);
export const link = (label, href, kind = "") => h(`a.button${kind}`, { href }, label);
export const button = (label, onclick, { key, kind = "" } = {}) =>
  h(`button.button${kind}`, { type: "button", onclick: () => onclick() }, label, key && kbd(key));
export const labelled = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));
export const choice = (name, options, value = "") =>
  h(
    "select",
    { name },
    Object.entries(options).map(([key, text]) => new Option(text, key, false, key === value)),
  );
export const emptyState = (title, text, ...actions) =>
  h("div.empty", h("h2", title), h("p", text), h("div.actions", actions));
export const heading = (title, intro, ...actions) =>
  h("header.heading", h("div", h("h1", title), h("p.intro", intro)), h("div.actions", actions));

export const fileOf = ({ file_name, frame }) => (frame === null ? file_name : `${file_name}, frame ${frame}`);

export const SIDES = { left: "Left", right: "Right", front: "Front", back: "Back", top: "Top" };

/** A camera's clock has no zone, so its dates are shown as written. */
export function day(written) {
  const options = { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };
  return new Date(written.slice(0, 10)).toLocaleDateString("en-GB", options);
}

export function moment(written) {
  const time = written.slice(11, 16);
  return time && time !== "00:00" ? `${day(written)}, ${time}` : day(written);
}

/** Rounding must not claim certainty. */
export const percent = (share) =>
  share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`;
export const chanceTag = (probability) =>
  probability !== null &&
  h(
    `span.tag${probability >= 0.5 ? ".likely" : ""}`,
    { title: "The probability of one and the same animal" },
    percent(probability),
  );
