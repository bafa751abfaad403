// Making decisions, and taking back those of this tab.
import { post } from "./api.js";
import { button } from "./dom.js";
import { go, reload } from "./places.js";
import { refreshStatus } from "./status.js";
import { complain, tell } from "./toast.js";

const made = [];
let isBusy = false;

/** Returns the outcome, or throws. `back` is the page that an undo returns to. */
export async function decide(action, body, back = location.hash) {
  const outcome = await post(`/decisions/${action}`, body).catch((fault) => {
    if (fault.isStale) {
      complain(fault);
      reload();
    }
    throw fault;
  });
  if (outcome.decision) remember(outcome.summary, back, outcome.decision);
  else tell(outcome.summary);
  refreshStatus();
  return outcome;
}

/** A step with no `decision`, such as a skip, is undone just by going back. */
export function remember(summary, back, decision = null) {
  made.push({ decision, back });
  tell(summary, button("Undo", undoLast, { key: "u" }));
}

export async function undoLast() {
  if (isBusy) return;
  const last = made.pop();
  if (!last) return tell("This tab has nothing to undo. History has all earlier decisions.");
  isBusy = true;
  try {
    tell(last.decision ? (await post("/decisions/undo", { decision: last.decision })).summary : "Went back.");
  } catch (fault) {
    if (!fault.isStale) made.push(last); // it may work at the next try
    throw fault;
  } finally {
    isBusy = false;
  }
  refreshStatus();
  go(last.back);
}
