// Dividing a code's answers into parts, which are proposed by meaning, by tone, or in the person's own words.
import { line } from "./dialogs.js";
import { ask, button, counted, fill, h, once, redraw, segments, waiting } from "./dom.js";
import { checkWarning, heldLine, previewer, textOf } from "./preview.js";
import { shortNames } from "./shares.js";
import { act, codeOf, get, store } from "./store.js";

/** @import { Division, Part, Preview, PreviewedCode, ShownAnswer } from "#server" */

/** @typedef {{ answer: ShownAnswer, gist?: string }} Item */
/**
 * @typedef {object} Column
 * @property {Part} start
 * @property {HTMLInputElement} label
 * @property {HTMLInputElement} keywords
 * @property {HTMLElement} held
 * @property {Item[]} unread
 * @property {boolean} isBeingRead if so, no answer joins `unread`
 * @property {Map<number, Item>} placed moved here or confirmed, by row
 * @property {Map<number, Item>} removed from here, as belonging in no part
 */

const MOST_PARTS = 6;
const HOW =
  "Move the misplaced answers and confirm the rest: the others learn from both. × takes one out of every part, and Ctrl+Z undoes a step.";
const HINTS = {
  meaning: "These parts are the clusters in its answers.",
  tone: "An answer that both praises and complains is in both parts.",
  words: "A part with keywords takes the answers that have one. Parts without any share the rest, by their names.",
};

/**
 * @param {string} id
 * @param {(id: string | undefined) => void} then
 */
export function split(id, then) {
  const code = codeOf(id);
  if (!code) return;
  const whole = code.label;
  const before = new Set(store.state.codes.map((each) => each.id));
  /** @type {keyof typeof HINTS} */
  let by = store.state.survey.meaning ? "meaning" : "words";
  /** @type {Column[]} */
  let columns = [];
  let asked = 0;
  /** @type {Preview | null} */
  let latest = null;
  /** @type {Map<string, Column[]>} Looking at another way of splitting loses no name or move. */
  const tried = new Map();
  /** @type {[Column, Column][][]} The columns, each with a copy of itself from before a decision. */
  const history = [];
  const [modes, hint, body] = [h(".segments", { role: "group", "aria-label": "Split by" }), h("p.hint"), h(".parts")];
  const [fewer, more] = [
    button("", "Fewer parts", () => propose(by, columns.length - 1)),
    button("", "More parts", () => propose(by, columns.length + 1)),
  ];

  /** @returns {Division} */
  const request = () => ({
    id,
    parts: columns.map(({ start, label, keywords }, place) => ({
      ...start,
      label: label.value.trim() || `part ${place + 1}`,
      keywords: keywords.value,
    })),
    placed: columns.map(({ placed }) => [...placed.keys()]),
    removed: columns.flatMap(({ removed }) => [...removed.keys()]),
  });
  const preview = previewer(body, () => ({ split: request() }), draw);

  /** @type {(start: Part, place: number) => Column} */
  function column(start, place) {
    function input() {
      for (const own of columns) own.isBeingRead = false;
      preview.changed(300);
    }
    const on = { input };
    // Someone who types keywords wants to see their answers first.
    const keydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && event.preventDefault();
    return {
      start,
      label: line(start.label ?? "", { required: true, "aria-label": `Part ${place + 1}`, placeholder: "Name", on }),
      keywords: line("", {
        "aria-label": `Keywords of part ${place + 1}`,
        placeholder: "Keywords, with commas",
        on: { input, keydown },
      }),
      held: h(".held", null, waiting("Dividing")),
      unread: [],
      isBeingRead: false,
      placed: new Map(),
      removed: new Map(),
    };
  }

  /** @type {(mode: string, count: number) => Promise<Part[]>} */
  async function proposed(mode, count) {
    if (mode === "meaning") return get("parts", { id, count });
    if (mode === "words") return Array.from({ length: count }, (_, place) => ({ label: place === 1 ? whole : "" }));
    return [
      { label: `${whole}: praise`, tones: ["positive", "mixed"] },
      { label: `${whole}: complaints`, tones: ["negative", "mixed"] },
      { label: `${whole}: neutral`, tones: ["neutral"] },
    ];
  }

  /** @type {(mode: string, count?: number) => Promise<void>} */
  async function propose(mode, count) {
    const [mine, earlier] = [++asked, tried.get(mode) ?? []];
    const size = count ?? (earlier.length || 2);
    by = /** @type {keyof typeof HINTS} */ (mode);
    /** @type {[string, string][]} */
    const offered = [
      ["meaning", "Meaning"],
      ["tone", "Tone"],
      ["words", "My own words"],
    ];
    redraw(modes, by, () => segments(offered.slice(store.state.survey.meaning ? 0 : 1), by, propose));
    fill(hint, `${HINTS[by]} ${HOW}`);
    fill(body, waiting("Looking for parts"));
    body.style.setProperty("--parts", "1");
    [columns, latest] = [[], null];
    try {
      const fresh = size === earlier.length ? earlier : (await proposed(mode, size)).map(column);
      if (mine !== asked) return;
      columns = mode === "meaning" ? fresh : fresh.map((each, place) => earlier[place] ?? each);
    } catch (error) {
      if (mine === asked) fill(body, h("p.refused", null, /** @type {Error} */ (error).message));
      return;
    }
    tried.set(mode, columns);
    body.style.setProperty("--parts", String(columns.length));
    [fewer.hidden, more.hidden] = [by === "tone", by === "tone"];
    [fewer.disabled, more.disabled] = [columns.length <= 2, columns.length >= MOST_PARTS];
    fill(
      body,
      // The boxes come first, so that Tab reaches the next part's name before this part's answers.
      columns.map(({ label, keywords }) => h(".naming", null, label, by !== "tone" && keywords)),
      columns.map(({ held }) => held),
    );
    if (!count) columns[0].label.select();
    preview.changed();
  }

  /** @type {(item: Item, from: Column, to: Column[]) => void} */
  function put(item, from, to) {
    const { row } = item.answer;
    for (const { placed, removed } of columns) for (const decided of [placed, removed]) decided.delete(row);
    for (const { placed } of to) placed.set(row, item);
    if (!to.length) from.removed.set(row, item);
    for (const own of columns) own.isBeingRead = true; // The other lists may have been read already.
  }

  /** @param {() => unknown} change */
  function decide(change) {
    history.push(columns.map((own) => [own, { ...own, placed: new Map(own.placed), removed: new Map(own.removed) }]));
    change();
    show();
  }

  function undo() {
    for (const [own, earlier] of history.pop() ?? []) Object.assign(own, earlier, { isBeingRead: true });
    show();
  }

  // At once, since the preview takes a moment and the next click must find the rows where they will stay.
  function show() {
    if (latest) draw(latest, "");
    preview.changed();
  }

  /** @type {(item: Item, from: Column, isRemoved?: boolean) => HTMLElement} */
  function row(item, from, isRemoved = false) {
    const names = shortNames(request().parts.map((part) => part.label ?? ""));
    /** @type {(text: string, title: string, to: Column[]) => HTMLElement} */
    const mover = (text, title, to) =>
      button(
        ".link.move",
        text,
        once(() => decide(() => put(item, from, to))),
        { title, "aria-label": title },
      );
    const moves = columns.map(
      (to, place) =>
        (isRemoved || to !== from) &&
        mover(`${place < columns.indexOf(from) ? "←" : "→"} ${names[place]}`, `Move to “${to.label.value}”`, [to]),
    );
    return h(
      ".shown",
      null,
      textOf(item.answer, item.gist),
      h(".moves", null, moves, !isRemoved && mover("×", "Remove: it belongs in no part", [])),
    );
  }

  /** @type {(own: Column, ids: string[]) => HTMLElement | false} */
  function confirmation(own, ids) {
    const items = own.unread;
    function confirm() {
      for (const item of items) {
        const holders = columns.filter((each, place) => each === own || item.answer.codes.includes(ids[place]));
        put(item, own, holders);
      }
      own.held.scrollTop = 0;
    }
    const text = items.length > 1 ? `These ${items.length} are right` : "This one is right";
    return (
      items.length > 0 &&
      h(
        "p",
        null,
        button(
          "",
          text,
          once(() => decide(confirm)),
        ),
      )
    );
  }

  /**
   * The list only shrinks until it is confirmed, so that nothing is confirmed unread.
   * @type {(own: Column, part: PreviewedCode) => Item[]}
   */
  function unreadOf(own, part) {
    const isOpen = (/** @type {Item} */ { answer: { row } }) =>
      !columns.some(({ placed, removed }) => placed.has(row) || removed.has(row));
    const left = own.isBeingRead ? own.unread.filter(isOpen) : [];
    own.isBeingRead = left.length > 0;
    return own.isBeingRead ? left : part.answers.map((answer, at) => ({ answer, gist: part.gists[at] })).filter(isOpen);
  }

  /** @type {(own: Column, name: "placed" | "removed") => HTMLElement | false} */
  const folded = (own, name) =>
    own[name].size > 0 &&
    h(
      "details.decided",
      { "data-key": name, open: Boolean(own.held.querySelector(`[data-key=${name}][open]`)) },
      h("summary", null, `You ${name} ${counted(own[name].size, "answer")}`),
      [...own[name].values()].reverse().map((item) => row(item, own, name === "removed")),
    );

  /** @type {(found: Preview | null, fault: string) => void} */
  function draw(found, fault) {
    if (found && found.codes.length !== columns.length) return;
    latest = found;
    const ids = found?.codes.map((part) => part.id) ?? [];
    for (const [place, own] of columns.entries()) {
      const part = found?.codes[place];
      if (part) own.unread = unreadOf(own, part);
      redraw(own.held, [part, fault, request()], () =>
        part
          ? [
              heldLine(part),
              own.unread.map((item) => row(item, own)),
              confirmation(own, ids),
              !own.isBeingRead && preview.more(part),
              folded(own, "placed"),
              folded(own, "removed"),
            ]
          : h("p.refused", null, fault),
      );
    }
  }

  ask(
    {
      title: `Split “${whole}”`,
      confirm: "Split",
      submit: () => act("frame/split", request()),
      holdsWork: () => [...tried.values()].flat().some(({ placed, removed }) => placed.size + removed.size > 0),
      undo,
      after: ({ state }) => then(state.codes.find((each) => !before.has(each.id))?.id),
    },
    h(".row", null, h("strong", null, "By"), modes, h("span.gap"), fewer, more),
    hint,
    body,
    checkWarning(),
  ).classList.add("making");
  propose(by);
}
