// Elements are built from nodes and never from markup, so answers and labels stay text.

export function h(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (value === undefined || value === null) continue;
    if (key === "on") for (const [type, listener] of Object.entries(value)) element.addEventListener(type, listener);
    else if (key === "style") Object.assign(element.style, value);
    else if (key === "marks")
      for (const [mark, on] of Object.entries(value)) element.classList.toggle(mark, Boolean(on));
    else if (key.includes("-") || key === "role" || key === "list") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// Draws again only if `data` has changed, and then keeps the keyboard's place by `data-key`.
export function redraw(element, data, draw) {
  const drawn = JSON.stringify(data);
  if (element.drawn === drawn) return;
  element.drawn = drawn;
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, draw());
  if (key)
    [...element.querySelectorAll("[data-key]")]
      .find((each) => each.dataset.key === key)
      ?.focus({ preventScroll: true });
}

export const button = (look, label, click, properties) =>
  h(`button${look}`, { type: "button", on: { click }, ...properties }, label);
export const key = (name) => h("kbd", null, name);
export const field = (label, control, hint) =>
  h("label.field", null, h("span", null, label), control, hint && h("small", null, hint));
export const empty = (title, ...rest) => h(".empty", null, h("strong", null, title), ...rest);
export const waiting = (text) => h("p.waiting", null, h("span.spinner"), text);

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const isTyping = (event) => event.target.matches("input:not([type=checkbox]), textarea, select");
export const isPlain = (event) => !event.ctrlKey && !event.metaKey && !event.altKey;

let toastTimer;
export function toast(message, { fault = false, action } = {}) {
  const element = document.getElementById("toast");
  hideToast();
  element.classList.toggle("fault", fault);
  fill(element, h("span", { dir: "auto" }, message), action && button(".link", action.label, action.click));
  element.showPopover();
  toastTimer = setTimeout(hideToast, fault ? 9000 : 4500);
}

export function hideToast() {
  clearTimeout(toastTimer);
  document.getElementById("toast").togglePopover(false);
}

export function modal(title, look, ...children) {
  const dialog = h(
    `dialog${look}`,
    { "aria-label": title, on: { close: () => dialog.remove() } },
    h("h2", null, title),
    ...children,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// `submit` resolves to something once it has succeeded. Until then the dialog keeps what was typed.
export function ask(title, confirm, submit, ...children) {
  const go = h("button.primary", null, confirm);
  const submitted = async (event) => {
    event.preventDefault();
    go.disabled = true;
    if (await submit()) {
      dialog.close();
      dialog.remove(); // The close event comes later, and until then the dialog would swallow keys.
    }
    go.disabled = false;
  };
  const buttons = h(
    ".buttons",
    null,
    button("", "Cancel", () => dialog.close()),
    go,
  );
  const dialog = modal(title, "", h("form", { on: { submit: submitted } }, ...children, buttons));
  dialog.querySelector("input")?.select();
  return dialog;
}
