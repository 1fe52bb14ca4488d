"use strict";
// What holds for every form: it is sent once, and what was typed into it is not lost.

const DOUBLE_CLICK_MS = 1500;
let formBeingSent = null;

function isEdited(input) {
  if (input.matches("[type=checkbox], [type=radio]")) return input.checked !== input.defaultChecked;
  if (input.matches("select")) return input.selectedIndex !== Math.max([...input.options].findIndex((option) => option.defaultSelected), 0);
  return input.value !== input.defaultValue;
}

// A form that the server gave back with its faults marked holds edits too.
function holdsUnsavedEdits(form) {
  if (form.closest("dialog:not([open])")) return false;
  const inputs = [...form.querySelectorAll("input:not([type=hidden], [type=file]), select, textarea")];
  return form.matches("[data-rb-given-back], :has(.rb-error, .errornote, .errorlist)") || inputs.some((input) => !input.closest("[data-rb-passing]") && isEdited(input));
}

function refill({ action, fields, why }) {
  const target = new URL(action, location).href;
  const sendsThere = (form) => [form.getAttribute("action") ?? "", ...[...form.querySelectorAll("[formaction]")].map((button) => button.formAction)]
    .some((url) => new URL(url, location).href === target);
  const form = [...document.querySelectorAll(".rb form[method=post]:not([data-rb-grid])")].find(sendsThere);
  if (!form) return;
  const inputs = [...form.querySelectorAll("input[name]:not([name=csrfmiddlewaretoken], [type=file]), select, textarea")];
  // A tick answers what the page showed then, so it only stands while the page shows the same.
  const showsTheSame = inputs.every((input) => input.type !== "hidden" || fields[input.name]?.includes(input.value));
  for (const input of inputs) {
    if (input.matches("[type=checkbox], [type=radio]")) {
      if (showsTheSame) input.checked = Boolean(fields[input.name]?.includes(input.value));
    } else if (input.type !== "hidden" && input.name in fields) {
      input.value = fields[input.name][0];
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
  const dialog = form.closest("dialog");
  if (!dialog) return;
  form.prepend(Object.assign(document.createElement("p"), { className: "rb-note bad", textContent: why }));
  dialog.showModal();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method")?.toLowerCase() !== "post") return;
  // A date that is half typed would be sent as a blank one.
  const halfTyped = [...form.querySelectorAll("input")].find((input) => input.validity.badInput);
  const pressed = event.submitter ?? form;
  if (halfTyped || event.timeStamp - pressed.sentAt < DOUBLE_CLICK_MS) {
    halfTyped?.reportValidity();
    return event.preventDefault();
  }
  pressed.sentAt = event.timeStamp;
  formBeingSent = form;
});

addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll(".rb form[method=post], #content form[id$=_form]")].some((form) => form !== formBeingSent && holdsUnsavedEdits(form))) event.preventDefault();
  formBeingSent = null;
});

document.addEventListener("DOMContentLoaded", () => {
  const refused = document.getElementById("refused-form");
  if (refused) refill(JSON.parse(refused.textContent));
});
