// Shaping the frame: the codes with their shares, and one code's wording and answers.
import * as dialogs from "./dialogs.js";
import { button, counted, field, fill, focusOn, h, isPlain, isTyping, once, redraw, targetOf, waiting } from "./dom.js";
import { answerList, orderMenu } from "./list.js";
import { newCode } from "./new-code.js";
import { knownQuestion, questionMenu } from "./questions.js";
import { address, current, go } from "./route.js";
import { bar, grouped, interval, NO_CODE, percent, rowOf, scaleOf } from "./shares.js";
import { split } from "./split.js";
import { act, codeOf, get, load, store } from "./store.js";
import { knownTone, sidesLine, toneMenu } from "./tones.js";

/** @import { FrameCode, Share, SuggestedTheme } from "#server" */
/** @import { Given, Screen, Wanted } from "./route.js" */

const PARTS = /** @type {const} */ (["label", "description", "keywords", "net"]);
/** @type {Record<string, string>} */
const SOURCES = {
  machine: "Machine-coded, uncorrected",
  corrected: "Corrected by your check",
  people: "Coded by people",
};

/** @returns {Screen} */
export function frameScreen() {
  /** @type {Given} */
  let parameters = {};
  let id = "";
  /** @type {{ element: HTMLElement, update: () => void }} */
  let detail;
  /** @type {Set<string>} */
  const ticked = new Set();
  const [head, codes, note, top] = [
    h(".pane-head"),
    h(".codes", { on: { keydown } }),
    h("p.hint.note"),
    h(".detail-top"),
  ];
  /** @param {Wanted} changes */
  const move = (changes) =>
    go("frame", {
      code: id,
      order: parameters.order,
      question: parameters.question,
      coder: parameters.coder,
      tone: parameters.tone,
      ...changes,
    });
  const list = answerList({
    turnPage: (page) => {
      move({ page });
      list.element.scrollIntoView();
    },
    tools: () => [
      (parameters.coder === "quoted" || Boolean(codeOf(id)?.quotes)) &&
        button(
          ".link",
          parameters.coder === "quoted" ? "All its answers" : counted(codeOf(id)?.quotes ?? 0, "quote"),
          () => move({ coder: parameters.coder ? "" : "quoted" }),
        ),
      id !== NO_CODE && toneMenu(parameters.tone, (tone) => move({ tone })),
      questionMenu(parameters.question, (question) => move({ question })),
      orderMenu(parameters.order, (order) => move({ order })),
    ],
  });
  const right = h("section.pane.detail", null, top, list.element);
  const element = h(".frame", null, h("section.pane.frame-codes", { "aria-label": "Codes" }, head, codes, note), right);

  /** @param {string | undefined} code */
  function open(code) {
    ticked.clear();
    go("frame", { code });
    update(parameters);
  }

  /**
   * @param {string} code
   * @param {boolean} on
   */
  function tick(code, on) {
    on ? ticked.add(code) : ticked.delete(code);
    update(parameters);
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const links = [...codes.querySelectorAll("a")];
    const own = targetOf(event).closest(".code")?.querySelector("a");
    const place = own ? links.indexOf(own) : -1;
    const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key];
    if (place < 0 || !isPlain(event)) return;
    if (step && links[place + step]) {
      links[place + step].focus();
      location.replace(links[place + step].href);
      update(current().parameters); // at once, for the very next key
    } else if (event.key === "x" || event.key === " ") links[place].parentElement?.querySelector("input")?.click();
    else if (event.key === "ArrowRight") list.focus();
    else return;
    event.preventDefault();
  }

  function heading() {
    const ids = store.state.codes.map((code) => code.id).filter((code) => ticked.has(code));
    if (!ids.length)
      return [
        h("h2", null, counted(store.state.codes.length, "code")),
        h("span.gap"),
        button(
          ".primary",
          "New code",
          once(() => newCode({}, open)),
        ),
      ];
    return [
      h("strong", null, `${ids.length} selected`),
      h("span.gap"),
      button("", "Merge", () => dialogs.merge(ids, open), { disabled: ids.length < 2 }),
      button("", "Group", () => dialogs.group(ids, () => open(id)), { title: "Group into a net" }),
      button(
        ".danger",
        "Drop",
        once(() => act("frame/drop", { ids })),
      ),
    ];
  }

  function table() {
    const { shares, uncoded } = store.state.tables;
    /** @param {Share | undefined} row */
    const figures = (row) => [bar(row, scaleOf(shares)), h("span.share.figure", null, row ? percent(row.share) : "…")];
    /** @type {(code: string, ...children: (HTMLElement | HTMLElement[])[]) => HTMLElement} */
    const link = (code, ...children) =>
      h(
        "a",
        {
          href: address("frame", { code, order: parameters.order, question: parameters.question }),
          "data-key": `code ${code}`,
          "aria-current": code === id,
        },
        ...children,
      );
    /** @param {FrameCode} code */
    const codeRow = (code) =>
      h(
        ".code",
        { marks: { current: code.id === id, inside: code.net } },
        h("input", {
          type: "checkbox",
          checked: ticked.has(code.id),
          tabIndex: -1,
          "aria-label": `Select ${code.label}`,
          on: { change: (event) => tick(code.id, event.currentTarget.checked) },
        }),
        link(
          code.id,
          h("span.name", { dir: "auto", title: code.label }, code.label),
          figures(rowOf(shares.codes, code.id)),
        ),
      );
    /** @param {{ net: string, codes: FrameCode[] }} group */
    const netRow = ({ net, codes: own }) =>
      h(
        ".net",
        null,
        h("span.tag", null, "Net"),
        button(".name", net, () => dialogs.group(own.map((code) => code.id)), {
          dir: "auto",
          title: "Rename or ungroup",
        }),
        figures(rowOf(shares.nets, net)),
      );
    return [
      h(
        ".code.uncoded",
        { marks: { current: id === NO_CODE } },
        link(
          NO_CODE,
          h("span.name", null, "No code yet"),
          h("span.hint", null, `${counted(uncoded, "answer")} · find themes`),
        ),
      ),
      grouped(store.state.codes).map((group) => [group.net && netRow(group), group.codes.map(codeRow)]),
    ];
  }

  /** @param {Given} given */
  function update(given) {
    const { state } = store;
    parameters = given;
    for (const code of ticked) if (!codeOf(code)) ticked.delete(code);
    const wanted = parameters.code === NO_CODE ? NO_CODE : (codeOf(parameters.code) ?? state.codes[0]).id;
    if (wanted !== id) {
      id = wanted;
      detail = id === NO_CODE ? uncodedDetail(open) : codeDetail(id, open);
      fill(top, detail.element);
      right.scrollTop = 0;
    }
    head.classList.toggle("active", ticked.size > 0);
    redraw(head, [[...ticked], state.basis], heading);
    redraw(codes, [state.codes, state.tables, [...ticked], id, parameters.order, parameters.question], table);
    note.textContent = `${state.tables.note} An answer can have several codes. Lines are 95% intervals.`;
    detail.update();
    list.show({
      code: id,
      coder: parameters.coder === "quoted" ? "quoted" : "",
      tone: knownTone(parameters.tone),
      question: knownQuestion(parameters.question),
      order: parameters.order === "unsure" ? "unsure" : "commonest",
      page: Number(parameters.page) || 1,
    });
  }

  /** @param {KeyboardEvent} event */
  function shortcut(event) {
    if (isTyping(event)) return;
    /** @type {Record<string, () => unknown>} */
    const commands = {
      n: () => newCode({}, open),
      r: () => top.querySelector("input")?.select(),
      s: () => split(id, open),
    };
    for (const name of ["j", "k", "ArrowLeft"]) commands[name] = () => focusOn(codes.querySelector(".current a"));
    return commands[event.key];
  }
  return { element, update, shortcut };
}

/**
 * Each field is saved when it is left, or on Enter.
 * @param {string} id
 * @param {(id: string | undefined) => void} open
 */
function codeDetail(id, open) {
  const shown = { label: "", description: "", keywords: "", net: "" };
  const hints = {
    label: "Name",
    description: "What belongs here, in a few plain words",
    keywords: "Words that mean this code, with commas",
    net: "None",
  };
  const inputs = {
    label: control("label"),
    description: control("description"),
    keywords: control("keywords"),
    net: control("net"),
  };

  /**
   * @param {(typeof PARTS)[number]} name
   * @returns {HTMLInputElement | HTMLTextAreaElement}
   */
  function control(name) {
    const change = async () => {
      const typed = inputs[name].value;
      const isSaved = await act("frame/reword", { id, wording: { [name]: typed } });
      if (inputs[name].value !== typed) return;
      refuse(name, isSaved ? "" : store.refusal);
      if (isSaved) shown[name] = typed;
      update();
    };
    /** @param {KeyboardEvent} event */
    const keydown = (event) => {
      if (event.key === "Escape") {
        inputs[name].value = shown[name];
        refuse(name, "");
      }
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      inputs[name].blur();
    };
    const properties = { name, placeholder: hints[name], on: { change, keydown } };
    if (name === "description" || name === "keywords") return h("textarea", { rows: 2, dir: "auto", ...properties });
    return dialogs.line("", { list: name === "net" ? "nets" : null, ...properties });
  }

  /**
   * What was typed stays, to be corrected, and is marked until it is.
   * @param {(typeof PARTS)[number]} name
   * @param {string} reason
   */
  function refuse(name, reason) {
    inputs[name].ariaInvalid = String(Boolean(reason));
    reasons[name] = reason;
    const reasonsLeft = Object.values(reasons).filter(Boolean);
    fill(refused, reasonsLeft.length > 0 && `Not saved. ${reasonsLeft.join(" ")} Esc in the box puts it back.`);
  }

  /** @type {Partial<Record<(typeof PARTS)[number], string>>} */
  const reasons = {};
  const [refused, rule, descriptionUse, keywordsUse] = [
    h("p.refused", { role: "alert" }),
    h("p.rule"),
    h("small"),
    h("small"),
  ];
  const keywords = h("label.field", null, h("span", null, "Keywords"), inputs.keywords, keywordsUse);
  inputs.description.ariaLabel = "Description";
  inputs.keywords.ariaLabel = "Keywords";
  inputs.label.classList.add("title");
  inputs.label.ariaLabel = "Name";
  const [figure, sides, nets] = [h("p.standing"), h("p.sides"), h("div")];
  const element = h(
    ".wording",
    null,
    h(
      ".title-row",
      null,
      inputs.label,
      button("", "Split", () => split(id, open)),
      button(
        ".danger",
        "Drop",
        once(() => act("frame/drop", { ids: [id] })),
      ),
    ),
    refused,
    figure,
    sides,
    rule,
    h(
      ".fields",
      null,
      h("label.field", null, h("span", null, "Description"), inputs.description, descriptionUse),
      field("Net", inputs.net),
      keywords,
    ),
    nets,
  );

  function update() {
    const code = codeOf(id);
    if (!code) return;
    for (const name of PARTS) {
      const [input, value] = [inputs[name], name === "keywords" ? code.keywords.join(", ") : code[name]];
      if (input.value === shown[name] && input.value !== value) input.value = value; // unless the person is typing
      shown[name] = value;
    }
    [descriptionUse.textContent, keywordsUse.textContent] = [code.description_use, code.keywords_use];
    keywords.hidden = !code.keywords_use;
    redraw(rule, [code, store.state.uncounted], () => [
      code.rule,
      dialogs.wholeLinks(code),
      code.drafted && h("span.badge", null, "Label drafted by the language model"),
    ]);
    const row = rowOf(store.state.tables.shares.codes, id);
    redraw(sides, [store.state.tables.sides], () => sidesLine(id));
    redraw(figure, [row], () =>
      !row
        ? "Its share is on the way."
        : [
            h("strong.figure", null, percent(row.share)),
            store.state.survey.columns > 1
              ? " mention it in any question "
              : store.state.survey.questions.length > 1
                ? " of the answers to all questions mention it "
                : " mention it ",
            h("span.figure", null, `(95% interval ${interval(row)})`),
            h(
              "span.badge",
              { marks: { good: ["corrected", "people"].includes(row.coded_by) } },
              SOURCES[row.coded_by] ?? `Coded by the ${row.coded_by}, uncorrected`,
            ),
            row.flag && h("span.badge.warning", { title: "Treat this interval as rough" }, row.flag),
          ],
    );
    redraw(nets, store.state.basis, () => dialogs.netList("nets"));
  }
  return { element, update };
}

/** @param {(id: string) => void} open */
function uncodedDetail(open) {
  let seen = "";
  const themes = h(".themes");
  const element = h(
    ".wording",
    null,
    h("h2", null, "Answers with no code"),
    h(
      "p.hint",
      null,
      "Themes that recur among them may deserve a code of their own. You can also select a few answers below and start one.",
    ),
    themes,
  );
  /** @param {SuggestedTheme} theme */
  const card = (theme) =>
    h(
      "article.theme",
      null,
      h("header", null, h("h3", { dir: "auto" }, theme.label), h("span.hint", null, counted(theme.people, "answer"))),
      h(
        "ul",
        null,
        theme.examples.map((text) => h("li", { dir: "auto", title: text }, text)),
      ),
      button("", "Make it a code", () => newCode({ label: theme.label, rows: theme.rows }, open)),
    );

  async function update() {
    if (seen === store.state.basis) return;
    const mine = store.state.basis;
    seen = mine;
    fill(themes, waiting("Looking for themes"));
    const found = await load(get("themes"));
    if (mine === seen)
      fill(themes, found?.length ? found.map(card) : h("p.hint", null, "No theme recurs often enough to suggest."));
  }
  return { element, update };
}
