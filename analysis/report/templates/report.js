// Respondents' and researchers' text reaches the page only through textContent and value, never as HTML.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const counted = (number) => number.toLocaleString("en-US");

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" });
}

function addOptions(select, names) {
  select.append(...names.map((name, position) => new Option(name, position)));
}

function exploreAnswers() {
  const PAGE = 20;
  const groupFilters = [...document.querySelectorAll("select.group")];
  const orders = { file: Array.from(data.id.keys()) };
  let searchable, matches, start;

  const fold = (text) => text.normalize("NFC").toLowerCase();

  function inOrder(name) {
    // Texts that were left out have no probability, and come last either way.
    const key = (row) => (data.chance[row] < 0 ? 2000 : name === "uncertain" ? data.chance[row] : -data.chance[row]);
    return (orders[name] ??= [...orders.file].sort((one, two) => key(one) - key(two)));
  }

  function filter() {
    const query = byId("search").value.trim();
    const words = fold(query).split(/\s+/);
    const wanted = [[data.kind, byId("topic")], ...data.groups.map((group, at) => [group.level, groupFilters[at]])]
      .filter(([, select]) => select.value !== "")
      .map(([codes, select]) => [codes, Number(select.value)]);
    if (query) searchable ??= data.text.map(fold);
    matches = inOrder(byId("order").value).filter(
      (row) =>
        wanted.every(([codes, code]) => codes[row] === code) &&
        (!query || data.id[row] === query || words.every((word) => searchable[row].includes(word))),
    );
    show(0);
  }

  function tableRow(row) {
    const about = [`id ${data.id[row]}`, ...data.groups.map((group) => group.levels[group.level[row]])];
    const answer = element("td", "");
    answer.append(element("div", data.text[row], "text"), element("small", about.join(" · ")));
    const chance = data.chance[row] < 0 ? "" : `${Math.round(data.chance[row] / 10)}%`;
    const cells = document.createElement("tr");
    cells.append(answer, element("td", data.kinds[data.kind[row]]), element("td", chance, "figure"));
    return cells;
  }

  function show(first) {
    start = first;
    const rows = matches.slice(start, start + PAGE);
    byId("rows").replaceChildren(...rows.map(tableRow));
    byId("found").textContent = rows.length
      ? `${counted(start + 1)}–${counted(start + rows.length)} of ${counted(matches.length)}`
      : "No answer matches";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE >= matches.length;
  }

  addOptions(byId("topic"), data.kinds);
  data.groups.forEach((group, at) => addOptions(groupFilters[at], group.levels));
  document.querySelector(".controls").addEventListener("input", filter);
  byId("previous").addEventListener("click", () => show(start - PAGE));
  byId("next").addEventListener("click", () => show(start + PAGE));
  filter();
}

function editCodebook() {
  const OTHER = "other";
  const inputs = [...document.querySelectorAll(".entry input")];
  const merges = [...document.querySelectorAll(".entry select")];

  const fold = (label) => label.normalize("NFKC").toLowerCase().replace(/\s/g, "");
  const ownLabel = (topic) => inputs[topic].value.trim() || data.codebook[topic].label;

  // A merge into a topic that is itself merged goes on to the end of the chain.
  function chain(topic) {
    const next = merges[topic]?.value;
    return next ? [topic, ...chain(next === OTHER ? OTHER : Number(next))] : [topic];
  }

  function entries() {
    const merged = new Map();
    data.codebook.forEach((entry, topic) => {
      const end = chain(topic).at(-1);
      const label = end === OTHER ? OTHER : ownLabel(end);
      if (!merged.has(fold(label))) merged.set(fold(label), { label, parts: [] });
      merged.get(fold(label)).parts.push(entry);
    });
    merged.delete(OTHER);
    return [...merged.values()];
  }

  function refresh() {
    merges.forEach((select, topic) => {
      inputs[topic].disabled = select.value !== "";
      inputs.forEach((_, target) => {
        const option = select.options[target + 1];
        option.text = `Merge into ${target + 1} ${ownLabel(target)}`;
        option.disabled = chain(target).includes(topic);
      });
    });
    const topics = entries().length;
    byId("outcome").textContent = topics
      ? `The next fit will have ${topics} topic${topics > 1 ? "s" : ""}, and “other”.`
      : "Keep at least one topic.";
    byId("download").disabled = !topics;
  }

  // As in the results' own CSV files, an apostrophe keeps a spreadsheet from reading a cell as a formula.
  const cell = (text) => `"${(/^(\s*[=+@-]|[\t\r])/.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;

  function download() {
    const columns = Object.keys(data.codebook[0]);
    const rows = entries().flatMap(({ label, parts }) => parts.map((part) => ({ ...part, label })));
    const lines = [...rows, { label: OTHER }].map((row) => columns.map((name) => cell(row[name] ?? "")).join(","));
    const file = new Blob([`\uFEFF${columns.join(",")}\n${lines.join("\n")}\n`], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "codebook.csv" }).click();
  }

  for (const select of merges) {
    select.append(new Option("Keep as a topic", ""));
    addOptions(select, inputs.map(() => ""));
    select.append(new Option("Drop, leaving its answers to the rest", OTHER));
  }
  byId("entries").addEventListener("input", refresh);
  byId("download").addEventListener("click", download);
  refresh();
}

exploreAnswers();
editCodebook();
