// Elements are built from nodes and never from markup, so answers and labels stay text.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/**
 * The element that a name such as "button.quiet" makes.
 * @template {string} Name
 * @typedef {(Name extends `${infer Tag}.${string}` ? Tag : Name) extends infer Known extends keyof HTMLElementTagNameMap
 *   ? HTMLElementTagNameMap[Known] : HTMLElement} Made
 */
/**
 * @template Target, Kind
 * @typedef {(event: Kind & { currentTarget: Target }) => unknown} Listener
 */
/**
 * `marks` are classes, each on or off.
 * @template Target
 * @typedef {Partial<Omit<Target, "style" | "list">> & {
 *   on?: { [Type in keyof HTMLElementEventMap]?: Listener<Target, HTMLElementEventMap[Type]> },
 *   style?: Partial<CSSStyleDeclaration>,
 *   marks?: Record<string, unknown>,
 *   list?: string | null,
 *   [attribute: `${"aria" | "data"}-${string}`]: string | boolean,
 * }} Properties
 */

/**
 * @template {string} Name
 * @param {Name} name
 * @param {Properties<Made<Name>> | null} [properties]
 * @param {...Child} children
 */
export function h(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const { on = {}, style, marks = {}, ...rest } = /** @type {Properties<HTMLElement>} */ (properties ?? {});
  for (const [type, listener] of Object.entries(on))
    element.addEventListener(type, /** @type {EventListener} */ (listener));
  for (const [mark, isOn] of Object.entries(marks)) element.classList.toggle(mark, Boolean(isOn));
  Object.assign(element.style, style);
  for (const [key, value] of Object.entries(rest)) {
    if (value === undefined || value === null) continue;
    if (key.includes("-") || key === "role" || key === "list") element.setAttribute(key, String(value));
    else Object.assign(element, { [key]: value });
  }
  return /** @type {Made<Name>} */ (fill(element, ...children));
}

/**
 * @template {Element} Parent
 * @param {Parent} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...shown(children));
  return element;
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function shown(child) {
  if (Array.isArray(child)) return child.flatMap(shown);
  if (typeof child === "number") return [String(child)];
  return child ? [child] : [];
}

/** @type {WeakMap<Element, string>} */
const lastDrawn = new WeakMap();
/** @param {Element} element */
export const forgetDrawn = (element) => lastDrawn.delete(element);

/**
 * Draws again only if `data` has changed, and then keeps the keyboard's place by `data-key`.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child} draw
 */
export function redraw(element, data, draw) {
  const drawn = JSON.stringify(data);
  if (lastDrawn.get(element) === drawn) return;
  lastDrawn.set(element, drawn);
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  fill(element, draw());
  if (key) focusOn(element.querySelector(`[data-key="${CSS.escape(key)}"]`), { preventScroll: true });
}

/** @type {(element: Element | null | undefined, options?: FocusOptions) => void} */
export const focusOn = (element, options) => {
  if (element instanceof HTMLElement) element.focus(options);
};

/** @param {string} id of an element in index.html */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {Event} event */
export const targetOf = (event) => /** @type {HTMLElement} */ (event.target);

/**
 * @param {string} look
 * @param {Child} label
 * @param {Listener<HTMLButtonElement, MouseEvent>} click
 * @param {Properties<HTMLButtonElement>} [properties]
 */
export const button = (look, label, click, properties) =>
  h(/** @type {"button"} */ (`button${look}`), { type: "button", on: { click }, ...properties }, label);
/**
 * For a button that another takes the place of, where the second half of a double click would act on that one.
 * @type {(click: () => unknown) => (event: MouseEvent) => unknown}
 */
export const once = (click) => (event) => event.detail < 2 && click();
/** @param {string | number} name */
export const key = (name) => h("kbd", null, name);
/** @type {(label: string, control: HTMLElement, hint?: string) => HTMLElement} */
export const field = (label, control, hint) =>
  h("label.field", null, h("span", null, label), control, hint && h("small", null, hint));
/** @type {(title: string, ...rest: Child[]) => HTMLElement} */
export const empty = (title, ...rest) => h(".empty", null, h("strong", null, title), ...rest);
/** @param {string} text */
export const waiting = (text) => h("p.waiting", null, h("span.spinner"), text);

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");
/** @type {(value: number, noun: string) => string} */
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
/** @param {Event} event */
export const isTyping = (event) => targetOf(event).matches("input:not([type=checkbox]), textarea, select");
/** @param {KeyboardEvent} event */
export const isPlain = (event) => !event.ctrlKey && !event.metaKey && !event.altKey;

/** @type {number | undefined} */
let toastTimer;
/**
 * @param {string} message
 * @param {{ fault?: boolean, action?: { label: string, click: () => unknown } | null }} [options]
 */
export function toast(message, { fault = false, action } = {}) {
  const element = part("toast");
  hideToast();
  element.classList.toggle("fault", fault);
  fill(element, h("span", { dir: "auto" }, message), action && button(".link", action.label, action.click));
  element.showPopover();
  toastTimer = setTimeout(hideToast, fault ? 9000 : 4500);
}

export function hideToast() {
  clearTimeout(toastTimer);
  part("toast").togglePopover(false);
}

/**
 * @param {string} title
 * @param {"" | ".wide"} look
 * @param {...Child} children
 */
export function modal(title, look, ...children) {
  const dialog = h(`dialog${look}`, { "aria-label": title }, h("h2", null, title), ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * `submit` resolves to something once it has succeeded. Until then the dialog keeps what was typed. `after` runs once
 * the dialog has gone, so that it can move the focus. While it `holdsWork`, Esc does not close it, and a reload asks
 * first. Ctrl+Z calls `undo`.
 * @template Value
 * @param {{ title: string, confirm: string, submit: () => Promise<Value | null>, after?: (value: Value) => void, holdsWork?: () => boolean, undo?: () => void }} options
 * @param {...Child} children
 */
export function ask({ title, confirm, submit, after, holdsWork, undo }, ...children) {
  const go = h("button.primary", null, confirm);
  /** @param {Event} event */
  const submitted = async (event) => {
    event.preventDefault();
    go.disabled = true;
    const outcome = await submit();
    go.disabled = false;
    if (!outcome) return;
    dialog.close();
    dialog.remove(); // The close event comes later, and until then the dialog would swallow keys.
    after?.(outcome);
  };
  const cancel = button("", "Cancel", () => dialog.close());
  const dialog = modal(
    title,
    "",
    h("form", { on: { submit: submitted } }, ...children, h(".buttons", null, cancel, go)),
  );
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (!dialog.open) return;
    if (undo && (event.ctrlKey || event.metaKey) && event.key === "z" && !isTyping(event)) {
      event.preventDefault();
      undo();
    }
    if (event.key !== "Escape" || !holdsWork?.()) return;
    event.preventDefault();
    cancel.textContent = "Discard my changes";
  }
  const closed = new AbortController();
  // On the window, since a redrawn row takes the focus out of the dialog.
  addEventListener("keydown", keydown, { signal: closed.signal });
  addEventListener("beforeunload", (event) => holdsWork?.() && event.preventDefault(), { signal: closed.signal });
  dialog.addEventListener("close", () => closed.abort());
  dialog.querySelector("input")?.select();
  return dialog;
}

/** @type {(options: [string, string][], chosen: string, choose: (value: string) => void) => HTMLElement[]} */
export const segments = (options, chosen, choose) =>
  options.map(([value, label]) =>
    button("", label, () => choose(value), { "aria-pressed": value === chosen, "data-key": value }),
  );
