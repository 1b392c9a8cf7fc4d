// Tones, in a fit that has them: their marks, their menu, and a row to choose one.
import { button, h, key } from "./dom.js";
import { interval, percent, rowOf } from "./shares.js";
import { store } from "./store.js";

/** @import { FrameCode, Tone } from "#server" */
/** @typedef {Record<string, Tone>} Tones by code */

/** @type {{ tone: Tone, name: string, sign: string, press: string }[]} */
const TONES = [
  { tone: "positive", name: "Praise", sign: "+", press: "+" },
  { tone: "negative", name: "Complaint", sign: "−", press: "-" },
  { tone: "neutral", name: "Neutral", sign: "=", press: "=" },
  { tone: "mixed", name: "Mixed", sign: "±", press: "*" },
];

export const hasTones = () => Boolean(store.state.tables.sides);
/** @param {string} pressed */
export const toneOfKey = (pressed) => TONES.find(({ press }) => press === pressed)?.tone;
/** @type {(given: string | undefined) => Tone | ""} */
export const knownTone = (given) => (hasTones() && TONES.find(({ tone }) => tone === given)?.tone) || "";

/** @param {Tone | undefined} tone */
export function toneMark(tone) {
  const own = TONES.find((each) => each.tone === tone);
  return own && h("b.tone", { marks: { [own.tone]: true }, title: own.name }, own.sign);
}

/** @type {(code: FrameCode, chosen: Tone | undefined, hasKeys: boolean, choose: (id: string, tone: Tone) => void) => HTMLElement} */
export const toneRow = (code, chosen, hasKeys, choose) =>
  h(
    ".tone-row",
    { role: "group", "aria-label": `Tone of ${code.label}` },
    h("span.name", { dir: "auto" }, code.label),
    h(
      ".segments",
      null,
      TONES.map(({ tone, name, press }) =>
        button("", [name, hasKeys && key(press)], () => choose(code.id, tone), {
          "aria-pressed": tone === chosen,
          tabIndex: -1,
        }),
      ),
    ),
  );

/** @type {(chosen: string | undefined, choose: (tone: string) => void) => HTMLElement | false} */
export const toneMenu = (chosen, choose) =>
  hasTones() &&
  h(
    "select",
    { "aria-label": "Tone", "data-key": "tone", on: { change: (event) => choose(event.currentTarget.value) } },
    [{ tone: "", name: "Any tone" }, ...TONES].map(({ tone, name }) =>
      h("option", { value: tone, selected: tone === chosen }, name),
    ),
  );

/** @param {string} id */
export function sidesLine(id) {
  const { sides } = store.state.tables;
  const [praise, complaint] = [sides?.praise, sides?.complaint].map((side) => side && rowOf(side.codes, id));
  return (
    praise &&
    complaint && [
      toneMark("positive"),
      h("span.figure", null, `${percent(praise.share)} praise it (${interval(praise)}). `),
      toneMark("negative"),
      h("span.figure", null, `${percent(complaint.share)} complain of it (${interval(complaint)}). `),
      h("span.hint", null, sides?.note),
    ]
  );
}
