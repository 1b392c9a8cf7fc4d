// Choosing an answer's codes, by mouse or by keyboard alone.
import { button, fill, h, isPlain, key, once } from "./dom.js";
import { ordered, rowOf } from "./shares.js";
import { codeOf, codesOf, store } from "./store.js";
import { hasTones, toneOfKey, toneRow } from "./tones.js";

/** @import { FrameCode, Tone } from "#server" */
/** @import { Tones } from "./tones.js" */
/** @import { Child } from "./dom.js" */

const READING_MILLISECONDS = 450;
/** @param {string} text */
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * `save` gets the chosen ids. With `deliberate`, Enter does not save an empty choice, which takes 0.
 * @param {object} options
 * @param {(ids: string[], tones: Tones) => Promise<unknown>} options.save
 * @param {string} options.saveLabel
 * @param {string} [options.caption] over the numbered codes
 * @param {boolean} [options.deliberate]
 * @param {boolean} [options.noneAllowed]
 * @param {boolean} [options.toned] whether each code needs a tone, in a fit with tones
 * @param {Record<string, () => unknown>} [options.keys]
 * @param {Child} [options.buttons]
 * @param {(label: string) => void} [options.create] offers to add a code that is not found
 */
export function picker({
  save,
  saveLabel,
  caption = "Likeliest",
  deliberate = false,
  noneAllowed = true,
  toned = false,
  keys = {},
  buttons = [],
  create,
}) {
  /** @type {string[]} */
  let chosen = [];
  /** @type {string[]} */
  let suggested = [];
  /** @type {Tones} */
  let tones = {};
  const needsTones = () => toned && hasTones();
  const untoned = () => (needsTones() ? chosen.filter((id) => !rowOf(tones, id)) : []);
  let cursor = -1;
  let saving = false;
  let readFrom = 0; // the time before which nobody can have read the answer
  const input = h("input.find", {
    type: "text",
    placeholder: "Type to find a code",
    "aria-label": "Find a code",
    autocomplete: "off",
    spellcheck: false,
    on: {
      input: () => {
        cursor = input.value.trim() ? 0 : -1;
        draw();
      },
      keydown,
    },
  });
  const toneRows = h(".tones");
  const [tags, suggestions, grid] = [h(".chosen", { "aria-live": "polite" }), h(".suggestions"), h(".options")];
  const go = button(
    ".primary",
    [saveLabel, key("Enter")],
    once(() => submit(chosen)),
  );
  const none =
    noneAllowed &&
    button(
      "",
      ["No code applies", key("0")],
      once(() => submit([])),
    );
  const element = h(
    ".picker",
    null,
    suggestions,
    h(".entry", { on: { click: focus } }, tags, input),
    toneRows,
    grid,
    h(".buttons", null, buttons, h("span.gap"), none, go),
  );

  const numbered = () =>
    suggested.length
      ? suggested
      : ordered(store.state.codes)
          .slice(0, 9)
          .map((code) => code.id);

  function matches() {
    const words = plain(input.value).split(/\s+/).filter(Boolean);
    /** @param {FrameCode} code */
    const rank = (code) => {
      const label = plain(code.label);
      if (label.startsWith(words.join(" "))) return words.length && label !== words.join(" ") ? 1 : 0;
      if (words.every((word) => ` ${label}`.includes(` ${word}`))) return 2;
      const all = plain([code.label, code.net, code.description, ...code.keywords].join(" "));
      return words.every((word) => all.includes(word)) ? 3 : 4;
    };
    return ordered(store.state.codes)
      .map((code) => ({ code, place: rank(code) }))
      .filter(({ place }) => place < 4)
      .sort((a, b) => a.place - b.place)
      .map(({ code }) => code);
  }

  /**
   * @param {FrameCode} code
   * @param {number} digit
   * @param {boolean} isCursor
   */
  function option(code, digit, isCursor) {
    const properties = {
      "aria-pressed": chosen.includes(code.id),
      tabIndex: -1,
      marks: { cursor: isCursor },
      title: [code.label, code.net && `Net: ${code.net}`, code.description].filter(Boolean).join("\n"),
    };
    return button(
      ".option",
      [h("span.tick"), h("span.name", { dir: "auto" }, code.label), digit > 0 && key(digit)],
      () => toggle(code.id),
      properties,
    );
  }

  function draw() {
    [chosen, suggested] = [chosen.filter(codeOf), suggested.filter(codeOf)];
    const found = matches();
    /** @param {FrameCode} code */
    const digitOf = (code) => (suggested.length || input.value ? 0 : numbered().indexOf(code.id) + 1);
    fill(
      tags,
      codesOf(chosen).map(({ id, label }) =>
        h(
          "span.chip.own",
          null,
          h("span", { dir: "auto" }, label),
          button(".remove", "×", () => toggle(id), { "aria-label": `Remove ${label}`, tabIndex: -1 }),
        ),
      ),
    );
    fill(
      suggestions,
      suggested.length > 0 && h("span.caption", null, caption),
      codesOf(suggested).map((code, place) => option(code, place + 1, false)),
    );
    fill(
      grid,
      found.map((code, place) => option(code, digitOf(code), place === cursor)),
      !found.length &&
        h(
          "p.hint.unmatched",
          null,
          "No code matches. ",
          create &&
            button(".link", [`Add “${input.value.trim()}” as a code`, key("Enter")], () => create(input.value.trim())),
        ),
    );
    grid.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
    fill(
      toneRows,
      needsTones() &&
        codesOf(chosen).map((code) => toneRow(code, rowOf(tones, code.id), code.id === awaited(), setTone)),
    );
    toneRows.querySelector("kbd")?.scrollIntoView({ block: "nearest" });
    go.disabled = (deliberate && !chosen.length) || untoned().length > 0;
  }

  // The code that a tone's key is for.
  const awaited = () => untoned()[0] ?? chosen.at(-1);

  /** @type {(id: string, tone: Tone) => void} */
  function setTone(id, tone) {
    [tones, readFrom] = [{ ...tones, [id]: tone }, 0];
    draw();
    focus();
  }

  /** @param {string} id */
  function toggle(id) {
    chosen = chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id];
    if (input.value) [input.value, cursor] = ["", -1];
    readFrom = 0;
    draw();
    focus();
  }

  /** @param {string[]} ids */
  async function submit(ids) {
    if (saving) return;
    saving = true;
    await save(ids, needsTones() ? tones : {}).finally(() => {
      saving = false;
    });
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (!isPlain(event) || event.isComposing) return;
    const [found, blank] = [matches(), !input.value];
    if (event.key === "PageDown" || event.key === "PageUp") {
      element.parentElement?.querySelector("blockquote")?.scrollBy(0, event.key === "PageDown" ? 120 : -120);
      return event.preventDefault();
    }
    // A key that is pressed before the next answer shows, or held down, must not code an answer unseen.
    if (saving || (event.repeat && blank && !event.key.startsWith("Arrow"))) return event.preventDefault();
    if (blank && ["Enter", "0"].includes(event.key) && event.timeStamp < readFrom) return event.preventDefault();
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      cursor = Math.max(-1, Math.min(found.length - 1, cursor + (event.key === "ArrowDown" ? 1 : -1)));
      draw();
    } else if (event.key === "Enter" && !blank) {
      if (found[cursor]) toggle(found[cursor].id);
      else if (!found.length) create?.(input.value.trim());
    } else if (event.key === "Enter") {
      if (!go.disabled) submit(chosen);
    } else if (event.key === "Escape" && !blank) {
      [input.value, cursor] = ["", -1];
      draw();
    } else if (!blank) return;
    else if (event.key === " ") found[cursor] && toggle(found[cursor].id);
    else if (event.key === "Backspace") chosen.length && toggle(chosen[chosen.length - 1]);
    else if (event.key === "0" && noneAllowed) submit([]);
    else if (/^[1-9]$/.test(event.key)) numbered()[Number(event.key) - 1] && toggle(numbered()[Number(event.key) - 1]);
    else if (needsTones() && toneOfKey(event.key))
      chosen.length && setTone(awaited(), /** @type {Tone} */ (toneOfKey(event.key)));
    else if (keys[event.key]) !event.repeat && keys[event.key]();
    else return;
    event.preventDefault();
  }

  // On a touch screen, focus would cover the codes with a keyboard.
  function focus() {
    if (!matchMedia("(pointer: coarse)").matches) input.focus({ preventScroll: true });
  }

  /**
   * @param {string[]} codes
   * @param {string[]} [likeliest]
   * @param {Tones} [given]
   */
  function show(codes, likeliest = [], given = {}) {
    tones = given;
    [chosen, suggested, cursor, input.value] = [codes, likeliest.slice(0, Math.max(5, codes.length)), -1, ""];
    readFrom = performance.now() + READING_MILLISECONDS;
    draw();
    focus();
  }

  /** @param {string} id of a code that a dialog has just added, whose Enter may be pressed twice */
  const add = (id) => show([...chosen, id], suggested, tones);

  let basis = store.state.basis;
  function update() {
    if (basis !== store.state.basis) draw();
    basis = store.state.basis;
  }
  return { element, show, update, focus, add };
}
