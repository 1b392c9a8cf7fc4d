// How far each pair of people agree on each code.
import { counted, fill, h } from "./dom.js";
import { ordered, rowOf } from "./shares.js";
import { get, load, store } from "./store.js";

/** @import { Agreement, PairAgreement } from "#server" */

/** @param {number} share */
const points = (share) => `${Math.round(1000 * share) < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;

/**
 * @param {string} label
 * @param {Agreement | undefined} row
 */
function line(label, row) {
  const { kappa = null, gap = null, lower = null, upper = null } = row ?? {};
  const isClear = (lower ?? 0) > 0 || (upper ?? 0) < 0;
  return h(
    "tr",
    null,
    h("th", { dir: "auto", scope: "row", title: label }, label),
    h("td.figure", null, kappa === null ? "–" : kappa.toFixed(2).replace("-", "−")),
    h("td.figure", { marks: { clear: isClear } }, gap !== null && points(gap)),
    h("td.figure.hint", null, lower !== null && upper !== null && `${points(lower)} to ${points(upper)}`),
  );
}

/** @param {PairAgreement} pair */
function table({ coders: [first, second], total, codes }) {
  const heads = ["Code", "Kappa", "Gap", "95% interval"].map((name) => h("th", { scope: "col" }, name));
  const lines = ordered(store.state.codes).map((code) => line(code.label, rowOf(codes, code.id)));
  return [
    h(
      "p.hint",
      null,
      `${first} and ${second}, on ${counted(total.coded, "answer")}, before any settling. Kappa is 1 if they always agree. The gap is the first one's share less the second's, in points.`,
    ),
    h("table", null, h("thead", null, h("tr", null, heads)), h("tbody", null, line("All codes", total), lines)),
  ];
}

export function agreementTables() {
  const element = h(".results.agreement");
  let seen = "";
  async function update() {
    const now = `${store.state.basis} ${store.state.learnt} ${store.state.team.turns.length}`;
    if (now === seen) return;
    seen = now;
    const pairs = await load(get("team/agreement"));
    if (pairs && now === seen) fill(element, pairs.map(table));
  }
  return { element, update };
}
