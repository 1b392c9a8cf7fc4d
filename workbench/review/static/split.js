// Dividing a code's answers into parts, which are proposed by meaning, by tone, or in the person's own words.
import { line } from "./dialogs.js";
import { ask, button, fill, h, once, redraw, segments, waiting } from "./dom.js";
import { checkWarning, heldLine, previewer, textOf } from "./preview.js";
import { act, codeOf, get, store } from "./store.js";

/** @import { Division, Part, Preview, ShownAnswer } from "#server" */

/** @typedef {{ start: Part, label: HTMLInputElement, keywords: HTMLInputElement, held: HTMLElement, moved: Set<number> }} Column */

const MOST_PARTS = 6;
const HINTS = {
  meaning:
    "These parts are the clusters in its answers. Name them, and move answers that are misplaced: the rest follow.",
  tone: "An answer that both praises and complains is in both parts.",
  words:
    "A part with keywords takes just the answers that have one: “wait week” finds “waited six weeks”. Parts without keywords share the rest, by the meaning of their names.",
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
  /** @type {Map<string, Column[]>} Looking at another way of splitting loses no name or move. */
  const tried = new Map();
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
    moved: columns.map(({ moved }) => [...moved]),
  });
  const preview = previewer(body, () => ({ split: request() }), draw);

  /** @type {(start: Part, place: number) => Column} */
  function column(start, place) {
    const on = { input: () => preview.changed(300) };
    return {
      start,
      label: line(start.label ?? "", { required: true, "aria-label": `Part ${place + 1}`, placeholder: "Name", on }),
      keywords: line("", { "aria-label": `Keywords of part ${place + 1}`, placeholder: "Keywords, with commas", on }),
      held: h(".held", null, waiting("Dividing")),
      moved: new Set(),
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
    fill(hint, HINTS[by]);
    fill(body, waiting("Looking for parts"));
    columns = [];
    try {
      const fresh = size === earlier.length ? earlier : (await proposed(mode, size)).map(column);
      if (mine !== asked) return;
      columns = mode === "meaning" ? fresh : fresh.map((each, place) => earlier[place] ?? each);
    } catch (error) {
      if (mine === asked) fill(body, h("p.refused", null, /** @type {Error} */ (error).message));
      return;
    }
    tried.set(mode, columns);
    [fewer.hidden, more.hidden] = [by === "tone", by === "tone"];
    [fewer.disabled, more.disabled] = [columns.length <= 2, columns.length >= MOST_PARTS];
    fill(
      body,
      columns.map(({ label, keywords, held }) => h(".part", null, label, by !== "tone" && keywords, held)),
    );
    if (!count) columns[0].label.select();
    preview.changed();
  }

  /** @type {(answer: ShownAnswer, from: Column, gist?: string) => HTMLElement} */
  function item(answer, from, gist) {
    /** @param {Column} to */
    const move = (to) => {
      for (const { moved } of columns) moved.delete(answer.row);
      to.moved.add(answer.row);
      preview.changed();
    };
    /** @type {(to: Column, place: number) => HTMLElement | false} */
    const mover = (to, place) =>
      to !== from &&
      button(
        ".link.move",
        `${place < columns.indexOf(from) ? "←" : "→"} ${to.label.value || `part ${place + 1}`}`,
        once(() => move(to)),
        {
          title: "Move it to this part",
        },
      );
    return h(
      ".shown",
      null,
      textOf(answer, gist),
      from.moved.has(answer.row) && h("span.by", null, "Moved"),
      columns.map(mover),
    );
  }

  /** @type {(found: Preview | null, fault: string) => void} */
  function draw(found, fault) {
    if (found && found.codes.length !== columns.length) return;
    for (const [place, own] of columns.entries()) {
      const part = found?.codes[place];
      redraw(own.held, [part, fault, request().parts], () =>
        part
          ? [heldLine(part), part.answers.map((answer, at) => item(answer, own, part.gists[at])), preview.more(part)]
          : h("p.refused", null, fault),
      );
    }
  }

  ask(
    {
      title: `Split “${whole}”`,
      confirm: "Split",
      submit: () => act("frame/split", request()),
      after: ({ state }) => then(state.codes.find((each) => !before.has(each.id))?.id),
    },
    h(".row", null, h("strong", null, "By"), modes, h("span.gap"), fewer, more),
    hint,
    body,
    checkWarning(),
  ).classList.add("making");
  propose(by);
}
