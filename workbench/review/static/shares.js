// Codes in their nets, and the marks that show a share.
import { h } from "./dom.js";

export const NO_CODE = "|";
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const interval = (row) => (row.lower === null ? "" : `${(100 * row.lower).toFixed(1)}–${percent(row.upper)}`);
export const netsOf = (codes) => [...new Set(codes.map((code) => code.net).filter(Boolean))];
export const scaleOf = (table) =>
  Math.max(0.01, ...[table.codes, table.nets].flatMap(Object.values).map((row) => row.upper ?? row.share));
export const rowOf = (rows, name) => (Object.hasOwn(rows, name) ? rows[name] : undefined);

// In the frame's order, with each net where its first code stands.
export function grouped(codes) {
  const groups = [];
  for (const code of codes) {
    const group = code.net && groups.find((each) => each.net === code.net);
    if (group) group.codes.push(code);
    else groups.push({ net: code.net, codes: [code] });
  }
  return groups;
}

export const ordered = (codes) => grouped(codes).flatMap((group) => group.codes);

export function bar(row, scale) {
  const length = (share) => `${(100 * share) / scale}%`;
  if (!row) return h("span.bar");
  const range =
    row.lower !== null && h("span.range", { style: { left: length(row.lower), width: length(row.upper - row.lower) } });
  return h(
    "span.bar",
    { title: `95% interval ${interval(row)}` },
    h("span.length", { style: { width: length(row.share) } }),
    range,
  );
}
