// A page of answers, in which one or many can be coded.
import { newCode } from "./dialogs.js";
import { button, counted, empty, fill, h, isPlain, isTyping, modal, number, redraw, waiting } from "./dom.js";
import { picker } from "./picker.js";
import { go } from "./route.js";
import { act, codeOf, load, store } from "./store.js";

const STATUS = { checked: "Checked blind", coded: "Coded by a person", partly: "Partly by a person", machine: "" };

function highlighted(text, words) {
  if (!words.length) return text;
  const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("'", "['’]"));
  const parts = text.split(new RegExp(`(?<![a-z0-9])(${escaped.join("|")})`, "i"));
  return parts.map((part, place) => (place % 2 ? h("mark", null, part) : part));
}

export function answerList({ turnPage, tools }) {
  let [search, found, seen, asked] = [{}, null, "", 0];
  let touched = false; // Once the person has coded here, the rows stay put under their hands.
  const selected = new Set();
  const [head, rows, foot] = [h(".list-head"), h("ol.answers", { on: { keydown } }), h(".list-foot")];
  const element = h("section.list", { "aria-label": "Answers" }, head, rows, foot);
  fill(foot, waiting("Loading answers"));

  async function refresh() {
    const mine = ++asked;
    const keep = found && (touched || selected.size > 0);
    const answer = await (keep
      ? load("answers", { rows: found.answers.map((each) => each.row) })
      : load("search", search));
    if (mine !== asked || !answer) return;
    found = keep ? { ...found, answers: answer } : answer;
    draw();
  }

  function restart() {
    touched = false;
    selected.clear();
    return refresh();
  }

  function change(path, body) {
    touched = true;
    return act(path, body);
  }

  const blind = (answer) => answer.check_row !== null && go("check", { row: answer.check_row });
  const confirm = (answer) =>
    answer.status !== "checked" && change("code", { row: answer.row, codes: answer.codes.filter(codeOf) });

  function edit(answer) {
    if (answer.status === "checked") return blind(answer);
    const save = async (codes) => (await change("code", { row: answer.row, codes })) && dialog.close();
    const choice = picker({ save, saveLabel: "Save", buttons: [button("", "Cancel", () => dialog.close())] });
    const dialog = modal("Code this answer", ".wide", h("blockquote", { dir: "auto" }, answer.text), choice.element);
    dialog.addEventListener("close", () =>
      [...rows.children].find((row) => row.dataset.key === `answer ${answer.row}`)?.focus(),
    );
    choice.show(answer.codes, answer.likeliest);
  }

  function editMany(verb) {
    const save = async (ids) => {
      if (!(await change("change", { rows: [...selected], [verb]: ids }))) return;
      dialog.close();
      select([...selected], false);
    };
    const label = verb === "add" ? "Add" : "Remove";
    const choice = picker({
      save,
      saveLabel: label,
      deliberate: true,
      noneAllowed: false,
      buttons: [button("", "Cancel", () => dialog.close())],
    });
    const title = `${label} codes ${verb === "add" ? "to" : "from"} ${counted(selected.size, "answer")}`;
    const dialog = modal(
      title,
      ".wide",
      h("p.hint", null, "Their other codes are left to the machine."),
      choice.element,
    );
    choice.show(verb === "remove" && search.code ? [search.code] : []);
  }

  const startCode = () => newCode({ rows: [...selected] }, (code) => go("frame", { code }));

  function select(chosen, on) {
    for (const row of chosen) on ? selected.add(row) : selected.delete(row);
    draw();
  }

  function keydown(event) {
    const row = event.target.closest("li");
    if (!row || isTyping(event) || !isPlain(event)) return;
    const answer = found.answers[[...rows.children].indexOf(row)];
    const [next, previous] = [() => row.nextElementSibling?.focus(), () => row.previousElementSibling?.focus()];
    const toggle = () => select([answer.row], !selected.has(answer.row));
    const commands = {
      j: next,
      ArrowDown: next,
      k: previous,
      ArrowUp: previous,
      x: toggle,
      y: () => (confirm(answer), next()),
    };
    if (event.target === row) Object.assign(commands, { Enter: () => edit(answer), " ": toggle });
    if (selected.size)
      Object.assign(commands, { "+": () => editMany("add"), "-": () => editMany("remove"), n: startCode });
    if (!commands[event.key]) return;
    event.preventDefault();
    commands[event.key]();
  }

  function item(answer, place) {
    const locked = answer.status === "checked";
    const chip = (id) =>
      h(
        "span.chip",
        { marks: { own: answer.own.includes(id) } },
        h("span", { dir: "auto" }, codeOf(id).label),
        !locked &&
          button(".remove", "×", () => change("change", { rows: [answer.row], remove: [id] }), {
            "aria-label": `Remove ${codeOf(id).label}`,
            tabIndex: -1,
          }),
      );
    const codes = answer.codes.filter(codeOf);
    return h(
      "li",
      { tabIndex: place ? -1 : 0, "data-key": `answer ${answer.row}`, marks: { selected: selected.has(answer.row) } },
      h("input", {
        type: "checkbox",
        checked: selected.has(answer.row),
        tabIndex: -1,
        "aria-label": "Select",
        "data-key": `select ${answer.row}`,
        on: { change: (event) => select([answer.row], event.target.checked) },
      }),
      h(
        ".body",
        null,
        h("p.text", { dir: "auto" }, highlighted(answer.text, found.words)),
        h(
          ".chips",
          null,
          codes.map(chip),
          !codes.length && h("span.chip.none", null, "No code"),
          answer.people > 1 &&
            h("span.people", { title: "Identical answers are coded together" }, `${number(answer.people)} people`),
          STATUS[answer.status] && h("span.by", null, STATUS[answer.status]),
        ),
      ),
      h(
        ".row-tools",
        null,
        !locked &&
          answer.status !== "coded" &&
          button(".quiet", "Confirm", () => confirm(answer), { tabIndex: -1, title: "These codes are right (Y)" }),
        (!locked || answer.check_row !== null) &&
          button(".quiet", "Edit", () => edit(answer), { tabIndex: -1, title: "Change the codes (Enter)" }),
      ),
    );
  }

  function heading() {
    const onPage = found.answers.map((answer) => answer.row);
    const all = h("input", {
      type: "checkbox",
      "aria-label": "Select this page",
      "data-key": "all",
      disabled: !onPage.length,
      checked: onPage.length > 0 && onPage.every((row) => selected.has(row)),
      on: { change: (event) => select(event.target.checked ? onPage : [...selected], event.target.checked) },
    });
    if (selected.size) {
      const more = search.by !== "meaning" && found.rows?.length > selected.size;
      return [
        all,
        h("strong", null, `${number(selected.size)} selected`),
        more && button(".link", `Select all ${number(found.rows.length)}`, () => select(found.rows, true)),
        h("span.gap"),
        button("", "Add code", () => editMany("add")),
        button("", "Remove code", () => editMany("remove")),
        button("", "New code from these", startCode),
      ];
    }
    const count =
      search.by === "meaning" && search.query
        ? `The ${number(found.distinct)} nearest in meaning`
        : counted(found.people, "answer") +
          (found.distinct < found.people ? `, ${number(found.distinct)} distinct` : "");
    return [
      all,
      h("span.count", null, count),
      touched && button(".link", "Refresh", restart),
      h("span.gap"),
      tools?.(),
    ];
  }

  function draw() {
    const shown = [found, [...selected], store.state.basis, touched, search];
    head.classList.toggle("active", selected.size > 0);
    redraw(head, shown, heading);
    redraw(rows, shown, () => found.answers.map(item));
    redraw(foot, [found.page, found.pages, found.hidden, found.answers.length], () => [
      !found.answers.length && empty("No answers here", h("p", null, "Try other words, or fewer filters.")),
      found.pages > 1 &&
        h(
          ".pager",
          null,
          button("", "Previous", () => turnPage(found.page - 1), {
            disabled: found.page === 1,
            "data-key": "previous",
          }),
          h("span", null, `Page ${number(found.page)} of ${number(found.pages)}`),
          button("", "Next", () => turnPage(found.page + 1), {
            disabled: found.page === found.pages,
            "data-key": "next",
          }),
        ),
      found.hidden > 0 &&
        h("p.hint", null, "The answers in the open round of your check are hidden until you finish it."),
    ]);
  }

  // Asks again if the search, or the work, has changed.
  function show(wanted) {
    const { basis, learnt, undo, check } = store.state;
    const now = JSON.stringify([basis, learnt, undo, check.open]);
    const isNew = JSON.stringify(wanted) !== JSON.stringify(search);
    const isOtherFit = found && !seen.includes(basis.split("-")[0]);
    if (!isNew && now === seen) return;
    [search, seen] = [wanted, now];
    if (isNew || isOtherFit) restart();
    else refresh();
  }

  return { element, show, focus: () => rows.firstElementChild?.focus() };
}

export function orderMenu(order, choose) {
  const orders = { commonest: "Commonest first", unsure: "Least sure first" };
  return h(
    "select",
    { "aria-label": "Order", "data-key": "order", on: { change: (event) => choose(event.target.value) } },
    Object.entries(orders).map(([value, label]) => h("option", { value, selected: value === order }, label)),
  );
}
