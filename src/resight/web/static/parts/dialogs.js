// Dialogs. Escape closes each.
import { button, h } from "./dom.js";

export function showDialog(title, content, kind = "") {
  const close = h("button.close", { ariaLabel: "Close", tabIndex: -1, onclick: () => dialog.close() }, "×");
  const dialog = h(
    `dialog${kind}`,
    { ariaLabel: title, tabIndex: -1 },
    h("header", h("h2", title), close),
    content,
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector("[autofocus], input, select") ?? dialog).focus();
  return dialog;
}

/** `submit` gets the form's values and the button pressed. If it throws, the dialog stays and says why. */
export function showForm(title, content, label, submit, { kind = "", others = [] } = {}) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h("button.button.primary", label);
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form", content, problem, h("div.actions", confirm, others, cancel));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    problem.textContent = "";
    try {
      await submit(Object.fromEntries(new FormData(form)), event.submitter?.value);
      dialog.close();
    } catch (fault) {
      problem.textContent = fault.message;
    }
    form.ariaBusy = null;
  };
  confirm.autofocus = !form.querySelector("input, select");
  const dialog = showDialog(title, form, kind);
  return dialog;
}
