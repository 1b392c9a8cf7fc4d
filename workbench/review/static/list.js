// A page of answers, in which one or many can be coded.
import {
  button,
  counted,
  empty,
  fill,
  focusOn,
  h,
  isPlain,
  isTyping,
  modal,
  number,
  once,
  redraw,
  targetOf,
  waiting,
} from "./dom.js";
import { newCode } from "./new-code.js";
import { picker } from "./picker.js";
import { followLine, followNote, questionLine } from "./questions.js";
import { go } from "./route.js";
import { rowOf, shortNames } from "./shares.js";
import { act, codeOf, codesOf, load, post, store } from "./store.js";
import { toneMark } from "./tones.js";

/** @import { FrameCode, Search, SearchPage, ShownAnswer } from "#server" */
/** @import { Child } from "./dom.js" */
/** @import { Content } from "./store.js" */
/** @import { Tones } from "./tones.js" */

const STATUS = { checked: "Checked blind", coded: "Coded by a person", partly: "Partly by a person", machine: "" };

/**
 * @param {string} text
 * @param {string[]} words
 */
export function highlighted(text, words) {
  if (!words.length) return text;
  const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("'", "['’]"));
  const parts = text.split(new RegExp(`(?<![a-z0-9])(${escaped.join("|")})`, "i"));
  return parts.map((part, place) => (place % 2 ? h("mark", null, part) : part));
}

/** @param {SearchPage} page */
const withSameRows = async (page) => ({
  ...page,
  answers: await post("answers", { rows: page.answers.map((each) => each.row) }),
});

/** @param {{ turnPage: (page: number) => void, tools: () => Child }} options */
export function answerList({ turnPage, tools }) {
  /** @type {Search} */
  let search = {};
  /** @type {SearchPage | null} */
  let found = null;
  let [seen, asked] = ["", 0];
  let touched = false; // Once the person has coded here, the rows stay put under their hands.
  let isTurning = false; // until the rows of a new search or page have come
  let wantsFocus = false; // once they have
  /** @type {Set<number>} */
  const selected = new Set();
  const [head, rows, foot] = [h(".list-head"), h("ol.answers", { on: { keydown } }), h(".list-foot")];
  const element = h("section.list", { "aria-label": "Answers" }, head, rows, foot);
  fill(foot, waiting("Loading answers"));

  /** @param {boolean} [keepsRows] */
  async function refresh(keepsRows = touched || selected.size > 0) {
    const mine = ++asked;
    if (!keepsRows) isTurning = true;
    const page = await load(found && !isTurning ? withSameRows(found) : post("search", search));
    if (mine !== asked || !page) return;
    [found, isTurning, rows.inert] = [page, false, false];
    draw();
    if (wantsFocus) focus();
  }

  function focus() {
    wantsFocus = rows.inert;
    focusOn(rows.firstElementChild);
  }

  /** @param {boolean} [keepsTicks] */
  function restart(keepsTicks = false) {
    touched = false;
    if (!keepsTicks) selected.clear();
    return refresh(false);
  }

  /**
   * @template {"code" | "change" | "frame/quote"} Path
   * @param {Path} path
   * @param {Content<Path>} body
   */
  function change(path, body) {
    touched = true;
    return act(path, body);
  }

  /** @param {ShownAnswer} answer */
  const blind = (answer) => answer.check_row !== null && go("check", { row: answer.check_row });
  /** @param {ShownAnswer} answer */
  const confirm = (answer) =>
    answer.status !== "checked" &&
    change("code", {
      row: answer.row,
      codes: answer.codes.filter(codeOf),
      tones: answer.tones,
      decided: answer.decided,
    });
  /** @param {ShownAnswer} answer */
  const quote = (answer, id = search.code ?? "") =>
    codeOf(id) && change("frame/quote", { id, row: answer.row, shown: !answer.quoted.includes(id) });
  const siblings = () => {
    const own = codeOf(search.code);
    const isSibling = (/** @type {FrameCode} */ code) => code !== own && `${code.wholes}` === `${own?.wholes}`;
    return own?.wholes.length ? store.state.codes.filter(isSibling) : [];
  };
  /** @param {number} place among the siblings */
  const moveLabel = (place) =>
    `→ ${shortNames([...siblings(), ...codesOf([search.code ?? ""])].map((code) => code.label))[place]}`;
  /** @type {(rows: number[], to: FrameCode) => Promise<unknown>} */
  const moveTo = (rows, to) =>
    change("change", {
      rows,
      add: [to.id],
      remove: store.state.codes
        .filter((code) => code !== to && `${code.wholes}` === `${to.wholes}`)
        .map((code) => code.id),
    });

  /** @param {ShownAnswer} answer */
  function edit(answer) {
    if (answer.status === "checked") return blind(answer);
    const [changed, { row }] = [h("p.caution", { hidden: true }), answer];
    let { decided } = answer;
    /** @type {(codes: string[], tones: Tones) => Promise<void>} */
    const save = async (codes, tones) => {
      if (await change("code", { row, codes, tones, decided })) return dialog.close();
      const [now] = (await load(post("answers", { rows: [row] }))) ?? [];
      if (!now || now.decided === decided) return;
      const labels = codesOf(now.codes).map((code) => `“${code.label}”`);
      changed.textContent = `Another tab has coded this as ${labels.join(", ") || "having no code"}. Save again to replace that.`;
      [changed.hidden, decided] = [false, now.decided];
    };
    const choice = picker({
      save,
      saveLabel: "Save",
      toned: true,
      buttons: [button("", "Cancel", () => dialog.close())],
    });
    const dialog = modal(
      "Code this answer",
      ".wide",
      h(".about-answer", null, questionLine(answer.question), h("p.follow", null, followNote(answer.following))),
      h("blockquote", { dir: "auto" }, answer.text),
      changed,
      choice.element,
    );
    dialog.addEventListener("close", () => focusOn(rows.querySelector(`[data-key="answer ${answer.row}"]`)));
    choice.show(answer.codes, answer.likeliest, answer.tones);
  }

  /** @param {"add" | "remove"} verb */
  function editMany(verb) {
    /** @param {string[]} ids */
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
      followLine([...selected]),
      choice.element,
    );
    choice.show(verb === "remove" && search.code ? [search.code] : []);
  }

  /** @param {FrameCode} to */
  const moveSelected = async (to) => (await moveTo([...selected], to)) && select([...selected], false);
  const startCode = () => newCode({ rows: [...selected] }, (code) => go("frame", { code }));

  /**
   * @param {number[]} chosen
   * @param {boolean} on
   */
  function select(chosen, on) {
    for (const row of chosen) on ? selected.add(row) : selected.delete(row);
    draw();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const row = targetOf(event).closest("li");
    if (!row || !found || isTyping(event) || !isPlain(event)) return;
    const answer = found.answers[[...rows.children].indexOf(row)];
    const [next, previous] = [() => focusOn(row.nextElementSibling), () => focusOn(row.previousElementSibling)];
    const toggle = () => select([answer.row], !selected.has(answer.row));
    /** @type {Record<string, () => unknown>} */
    const commands = {
      j: next,
      ArrowDown: next,
      k: previous,
      ArrowUp: previous,
      x: toggle,
      q: () => quote(answer),
      y: () => {
        confirm(answer);
        next();
      },
    };
    for (const [place, to] of siblings().entries())
      commands[place + 1] = () => (selected.size ? moveSelected(to) : [moveTo([answer.row], to), next()]);
    if (event.target === row) Object.assign(commands, { Enter: () => edit(answer), " ": toggle });
    if (selected.size)
      Object.assign(commands, { "+": () => editMany("add"), "-": () => editMany("remove"), n: startCode });
    if (!commands[event.key]) return;
    event.preventDefault();
    commands[event.key]();
  }

  /**
   * @param {ShownAnswer} answer
   * @param {number} place
   * @param {string[]} words
   */
  function item(answer, place, words) {
    const locked = answer.status === "checked";
    /** @param {{ id: string, label: string }} code */
    const chip = ({ id, label }) =>
      h(
        "span.chip",
        { marks: { own: answer.own.includes(id) } },
        toneMark(rowOf(answer.tones, id)),
        h("span", { dir: "auto" }, label),
        !locked &&
          button(
            ".remove",
            "×",
            once(() => change("change", { rows: [answer.row], remove: [id] })),
            {
              "aria-label": `Remove ${label}`,
              tabIndex: -1,
            },
          ),
      );
    const codes = codesOf(answer.codes);
    return h(
      "li",
      { tabIndex: place ? -1 : 0, "data-key": `answer ${answer.row}`, marks: { selected: selected.has(answer.row) } },
      h("input", {
        type: "checkbox",
        checked: selected.has(answer.row),
        tabIndex: -1,
        "aria-label": "Select",
        "data-key": `select ${answer.row}`,
        on: { change: (event) => select([answer.row], event.currentTarget.checked) },
      }),
      h(
        ".body",
        null,
        questionLine(answer.question),
        h("p.text", { dir: "auto" }, highlighted(answer.text, words)),
        h(
          ".chips",
          null,
          codes.map(chip),
          !codes.length && h("span.chip.none", null, "No code"),
          answer.people > 1 &&
            h(
              "span.people",
              { title: followNote(answer.following) },
              `${number(answer.people)} people, coded together`,
            ),
          answer.quoted.length > 0 && h("span.badge.good", null, "Quoted in the report"),
          STATUS[answer.status] && h("span.by", null, STATUS[answer.status]),
        ),
      ),
      h(
        ".row-tools",
        null,
        !locked &&
          answer.codes.includes(search.code ?? "") &&
          siblings().map((to, place) =>
            button(
              ".quiet.move",
              moveLabel(place),
              once(() => moveTo([answer.row], to)),
              {
                tabIndex: -1,
                title: `Move to “${to.label}” (${place + 1})`,
              },
            ),
          ),
        answer.codes.includes(search.code ?? "") &&
          button(
            ".quiet",
            answer.quoted.includes(search.code ?? "") ? "Unquote" : "Quote",
            once(() => quote(answer)),
            {
              tabIndex: -1,
              title: "The report shows the answers that you choose for this code (Q)",
            },
          ),
        !locked &&
          answer.status !== "coded" &&
          button(".quiet", "Confirm", () => confirm(answer), { tabIndex: -1, title: "These codes are right (Y)" }),
        (!locked || answer.check_row !== null) &&
          button(".quiet", "Edit", () => edit(answer), { tabIndex: -1, title: "Change the codes (Enter)" }),
      ),
    );
  }

  /** @param {SearchPage} found */
  function heading(found) {
    const onPage = found.answers.map((answer) => answer.row);
    const all = h("input", {
      type: "checkbox",
      "aria-label": "Select this page",
      "data-key": "all",
      disabled: !onPage.length,
      checked: onPage.length > 0 && onPage.every((row) => selected.has(row)),
      on: {
        change: (event) => select(onPage, event.currentTarget.checked),
      },
    });
    if (selected.size) {
      const every = found.rows ?? [];
      const more = search.by !== "meaning" && every.length > selected.size;
      return [
        all,
        h("strong", null, `${number(selected.size)} selected`),
        more && button(".link", `Select all ${number(every.length)}`, () => select(every, true)),
        button(".link", "Clear", () => select([...selected], false)),
        h("span.gap"),
        siblings().length > 0 &&
          codesOf([search.code ?? ""]).map((own) =>
            button("", "Keep here", () => moveSelected(own), {
              title: "They are in the right part. The others learn from that.",
            }),
          ),
        siblings().map((to, place) =>
          button(".move", moveLabel(place), () => moveSelected(to), { title: `Move to “${to.label}”` }),
        ),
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
      touched && button(".link", "Refresh", () => restart()),
      h("span.gap"),
      tools(),
    ];
  }

  function draw() {
    if (!found) return;
    const current = found;
    const { answers, words, page, pages, hidden } = found;
    const shown = [found, [...selected], store.state.basis, touched, search];
    head.classList.toggle("active", selected.size > 0);
    redraw(head, shown, () => heading(current));
    redraw(rows, shown, () => answers.map((answer, place) => item(answer, place, words)));
    redraw(foot, [page, pages, hidden, answers.length], () => [
      !answers.length && empty("No answers here", h("p", null, "Try other words, or fewer filters.")),
      pages > 1 &&
        h(
          ".pager",
          null,
          button("", "Previous", () => turnPage(page - 1), { disabled: page === 1, "data-key": "previous" }),
          h("span", null, `Page ${number(page)} of ${number(pages)}`),
          button("", "Next", () => turnPage(page + 1), { disabled: page === pages, "data-key": "next" }),
        ),
      hidden > 0 && h("p.hint", null, "The answers that somebody is checking blind are hidden until they finish."),
    ]);
  }

  /**
   * Asks again if the search, or the work, has changed.
   * @param {Search} wanted
   */
  function show(wanted) {
    const { basis, learnt, undo, check } = store.state;
    const now = JSON.stringify([basis, learnt, undo, check.open]);
    const isNew = JSON.stringify(wanted) !== JSON.stringify(search);
    const isOtherFit = found && !seen.includes(basis.split("-")[0]);
    if (!isNew && now === seen) return;
    const isSameSearch =
      JSON.stringify({ ...wanted, page: 0, order: 0 }) === JSON.stringify({ ...search, page: 0, order: 0 });
    [search, seen] = [wanted, now];
    if (isNew) rows.inert = true; // A key would otherwise act on an answer of the last code, in the name of this one.
    if (isNew || isOtherFit) restart(isSameSearch && !isOtherFit);
    else refresh();
  }

  return { element, show, found: () => found, focus };
}

/**
 * @param {string | undefined} order
 * @param {(order: string) => void} choose
 */
export function orderMenu(order, choose) {
  const orders = { commonest: "Commonest first", unsure: "Least sure first" };
  return h(
    "select",
    { "aria-label": "Order", "data-key": "order", on: { change: (event) => choose(event.currentTarget.value) } },
    Object.entries(orders).map(([value, label]) => h("option", { value, selected: value === order }, label)),
  );
}
