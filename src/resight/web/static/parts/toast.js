// One line at the edge of the screen: what just happened, or why it did not.
import { fill, h } from "./dom.js";

const toast = document.getElementById("toast");
let timer;

export function tell(message, action = null, kind = "") {
  const close = h("button.close", { ariaLabel: "Dismiss", onclick: () => fill(toast) }, "×");
  fill(toast, h(`div${kind}`, h("span", message), action, close));
  clearTimeout(timer);
  timer = setTimeout(() => fill(toast), kind ? 15000 : 5000);
}

export const complain = (fault) => tell(fault.message, null, ".fault");
