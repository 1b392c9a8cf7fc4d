// Codes in their nets, and the marks that show a share.
import { h } from "./dom.js";

/** @import { FrameCode, Share, Shares } from "#server" */

export const NO_CODE = "|";
/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
/** @param {Share} row */
export const interval = (row) =>
  row.lower === null || row.upper === null ? "" : `${(100 * row.lower).toFixed(1)}–${percent(row.upper)}`;
/** @param {FrameCode[]} codes */
export const netsOf = (codes) => [...new Set(codes.map((code) => code.net).filter(Boolean))];
/** @param {Shares} table */
export const scaleOf = (table) =>
  Math.max(
    0.01,
    ...[table.codes, table.nets].flatMap((rows) => Object.values(rows)).map((row) => row.upper ?? row.share),
  );
/** @type {<Row>(rows: Record<string, Row>, name: string) => Row | undefined} */
export const rowOf = (rows, name) => (Object.hasOwn(rows, name) ? rows[name] : undefined);

/**
 * In the frame's order, with each net where its first code stands.
 * @param {FrameCode[]} codes
 */
export function grouped(codes) {
  /** @type {{ net: string, codes: FrameCode[] }[]} */
  const groups = [];
  for (const code of codes) {
    const group = code.net && groups.find((each) => each.net === code.net);
    if (group) group.codes.push(code);
    else groups.push({ net: code.net, codes: [code] });
  }
  return groups;
}

/** @param {FrameCode[]} codes */
export const ordered = (codes) => grouped(codes).flatMap((group) => group.codes);

/**
 * @param {Share | undefined} row
 * @param {number} scale
 */
export function bar(row, scale) {
  /** @param {number} share */
  const length = (share) => `${(100 * share) / scale}%`;
  if (!row) return h("span.bar");
  const range =
    row.lower !== null &&
    row.upper !== null &&
    h("span.range", { style: { left: length(row.lower), width: length(row.upper - row.lower) } });
  return h(
    "span.bar",
    { title: `95% interval ${interval(row)}` },
    h("span.length", { style: { width: length(row.share) } }),
    range,
  );
}

/**
 * Without the words that they all begin with, which would fill a small button.
 * @param {string[]} labels
 */
export function shortNames(labels) {
  const words = labels.map((label) => label.split(" "));
  const shared = words[0].findIndex((word, place) =>
    words.some((own) => own[place] !== word || own.length === place + 1),
  );
  return words.map((own) => own.slice(shared).join(" "));
}
