// Respondents' and researchers' text reaches the page only as text nodes, never as HTML.
"use strict";

const PAGE = 20;
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const controls = [...document.querySelectorAll(".controls :is(input, select)")];
const groupFilters = [...document.querySelectorAll("select.group")];
const orders = { "": Array.from(data.id.keys()) };
let texts, patterns, matches, start;

const counted = (number) => number.toLocaleString("en-US");
const labelsOf = (row) => data.sets[data.set[row]].map((code) => data.labels[code]);
const levelsOf = (row) => data.groups.map((group) => group.levels[group.level[row]]);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Scripts that set no spaces have no edges of words to respect.
const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const LETTER = String.raw`(?!${UNSPACED})[\p{L}\p{M}\p{N}]`;
const isLetter = (character) => new RegExp(LETTER, "u").test(character);

// One pattern for each word or quoted phrase of a query.
function patternsFor(query) {
  const terms = [...query.normalize("NFC").matchAll(/["“”„«»]([^"“”„«»]*)["“”„«»]?|[^\s"“”„«»]+/g)];
  return terms
    .map((term) => (term[1] ?? term[0]).trim())
    .filter((term) => /[^*]/.test(term))
    .map((term) => {
      const characters = [...term];
      const body = term
        .replace(/[.+?^${}()|[\]\\]/g, "\\$&")
        .replace(/['’‘`´]/g, "['’‘`´]")
        .replace(/\s+/g, String.raw`[\s\-–]+`)
        .replace(/\*+/g, `(?:${LETTER})*`);
      const before = isLetter(characters[0]) ? `(?<!${LETTER})` : "";
      const after = isLetter(characters.at(-1)) ? `(?!${LETTER})` : "";
      return new RegExp(before + body + after, "iu");
    });
}

function highlighted(text) {
  if (!patterns.length) return [text];
  const anyTerm = new RegExp(`(${patterns.map((pattern) => pattern.source).join("|")})`, "iu");
  return text.normalize("NFC").split(anyTerm).map((part, place) => (place % 2 ? element("mark", "", part) : part));
}

function inOrder(name) {
  // Texts that were left out have no probability, and come last either way.
  const key = (row) => (data.chance[row] < 0 ? 2000 : name === "uncertain" ? data.chance[row] : -data.chance[row]);
  return (orders[name] ??= [...orders[""]].sort((one, two) => key(one) - key(two)));
}

function filter() {
  const query = byId("search").value.trim();
  const topic = data.filters.find((each) => String(each.topic) === byId("topic").value);
  const hasTopic = data.sets.map((codes) => !topic || codes.some((code) => topic.codes.includes(code)));
  const levels = data.groups
    .map((group, place) => [group.level, groupFilters[place].value])
    .filter(([, value]) => value !== "");
  patterns = patternsFor(query);
  if (query) texts ??= data.text.map((text) => text.normalize("NFC"));
  matches = inOrder(byId("order").value).filter(
    (row) =>
      hasTopic[data.set[row]] &&
      levels.every(([level, value]) => level[row] === Number(value)) &&
      (data.id[row] === query || patterns.every((pattern) => pattern.test(texts[row]))),
  );
}

function tableRow(row) {
  const text = Object.assign(element("div", "text", ...highlighted(data.text[row])), { dir: "auto" });
  const about = element("small", "", [`id ${data.id[row]}`, ...levelsOf(row)].join(" · "));
  const codes = element("ul", "codes", ...labelsOf(row).map((label) => element("li", "", element("bdi", "", label))));
  const chance = data.chance[row] < 0 ? "" : `${Math.round(data.chance[row] / 10)}%`;
  return element("tr", "", element("td", "", text, about), element("td", "", codes), element("td", "figure", chance));
}

// The history holds the controls and the page, so that reloading and going back show what the reader left.
function show(first) {
  start = first < matches.length ? first : 0;
  const rows = matches.slice(start, start + PAGE);
  byId("rows").replaceChildren(...rows.map(tableRow));
  byId("found").textContent = rows.length
    ? `${counted(start + 1)}–${counted(start + rows.length)} of ${counted(matches.length)}`
    : "No answer matches";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= matches.length;
  byId("download").disabled = !rows.length;
  history.replaceState({ values: controls.map((control) => control.value), start }, "");
}

function restore(state) {
  controls.forEach((control, place) => {
    control.value = state.values[place] ?? "";
    if (control.selectedIndex < 0) control.value = ""; // the report was written again, with other topics
  });
  filter();
  show(state.start);
}

function readTopic(event) {
  event.preventDefault();
  history.pushState(null, "", "#answers");
  restore({ values: controls.map((control) => (control.id === "topic" ? event.target.dataset.topic : "")), start: 0 });
  byId("answers").scrollIntoView();
  byId("topic").focus({ preventScroll: true });
}

function download() {
  // As in the results' own CSV files, an apostrophe keeps a spreadsheet from reading a cell as a formula.
  const cell = (text) => `"${(/^(\s*[=+@-]|[\t\r])/.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
  const header = ["id", "text", "codes", ...data.groups.map((group) => group.name)];
  const rows = matches.map((row) => [data.id[row], data.text[row], labelsOf(row).join("|"), ...levelsOf(row)]);
  const file = new Blob(["\uFEFF", ...[header, ...rows].map((row) => `${row.map(cell).join(",")}\n`)], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "chosen-answers.csv" }).click();
}

document.querySelector(".controls").addEventListener("input", () => {
  filter();
  show(0);
});
byId("previous").addEventListener("click", () => show(start - PAGE));
byId("next").addEventListener("click", () => show(start + PAGE));
byId("download").addEventListener("click", download);
document.querySelectorAll("a[data-topic]").forEach((link) => link.addEventListener("click", readTopic));
// A link within the page starts an entry with no state, which then takes the present one.
addEventListener("popstate", (event) => (event.state ? restore(event.state) : show(start)));
restore(history.state ?? { values: [], start: 0 });
