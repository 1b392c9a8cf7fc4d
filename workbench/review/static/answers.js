// Searching all the answers, by words or by meaning.
import { button, h, isTyping, redraw } from "./dom.js";
import { answerList, orderMenu } from "./list.js";
import { newCode } from "./new-code.js";
import { knownQuestion, questionMenu } from "./questions.js";
import { current, go } from "./route.js";
import { NO_CODE } from "./shares.js";
import { codeOf, store } from "./store.js";
import { knownTone, toneMenu } from "./tones.js";

/** @import { Search } from "#server" */
/** @import { Properties } from "./dom.js" */
/** @import { Given, Screen, Wanted } from "./route.js" */

const HINTS = {
  words: "Search for words. A comma means “or”: wait, queue",
  meaning: "Describe what you are looking for, in any words",
};

/** @returns {Screen} */
export function answersScreen() {
  /** @type {Search} */
  let search = {};
  /** @type {number | undefined} */
  let timer;
  /** @type {(changes: Wanted, options?: { replace: boolean }) => void} */
  const move = (changes, options) => go("answers", { ...search, query: input.value, page: "", ...changes }, options);
  const typed = () => {
    clearTimeout(timer);
    // The first letters make a new entry for Back, and the rest amend it.
    timer = setTimeout(
      () => {
        timer = undefined;
        if (input.isConnected) move({}, { replace: Boolean(search.query) });
      },
      search.by === "meaning" ? 350 : 120,
    );
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    if (timer) {
      // The keys that follow are meant for this search's answers.
      clearTimeout(timer);
      timer = undefined;
      move({}, { replace: Boolean(search.query) });
      update(current().parameters);
    }
    list.focus();
  };
  const input = h("input.search", {
    type: "search",
    dir: "auto",
    maxLength: 500,
    "aria-label": "Search",
    on: { input: typed, keydown },
  });
  const startCode = () => {
    const { rows, answers } = list.found() ?? {};
    const isFiltered = search.code || search.coder || search.question || search.tone;
    const words =
      search.by === "words" ? { keywords: input.value } : { description: input.value, nearest: answers?.length };
    const chosen = search.by === "words" ? rows : answers?.map((answer) => answer.row);
    newCode({ label: input.value.split(",")[0].trim(), ...(isFiltered && chosen ? { rows: chosen } : words) }, (code) =>
      go("frame", { code }),
    );
  };
  const tools = () => [
    search.query && button("", "New code from this search", startCode),
    !(search.by === "meaning" && search.query) && orderMenu(search.order, (order) => move({ order })),
  ];
  const list = answerList({
    turnPage: (page) => {
      move({ page });
      element.scrollTop = 0;
    },
    tools,
  });
  const filters = h(".filters");
  const element = h(
    ".page",
    null,
    h(".column", null, h(".search-bar", null, input, filters), h(".card", null, list.element)),
  );

  /** @type {(name: "code" | "coder", label: string, options: string[][]) => HTMLElement} */
  const menu = (name, label, options) =>
    h(
      "select",
      { "aria-label": label, "data-key": name, on: { change: (event) => move({ [name]: event.currentTarget.value }) } },
      options.map(([value, text]) => h("option", { value, selected: value === search[name] }, text)),
    );

  function controls() {
    const { codes, survey, busy } = store.state;
    const unable = !survey.meaning && !busy;
    /** @type {(by: string, label: string, properties?: Properties<HTMLButtonElement>) => HTMLElement} */
    const mode = (by, label, properties) =>
      button(
        "",
        label,
        () => {
          move({ by });
          input.focus();
        },
        { "aria-pressed": search.by === by, "data-key": by, ...properties },
      );
    return [
      h(
        ".segments",
        { role: "group", "aria-label": "Search by" },
        mode("words", "Words"),
        mode("meaning", "Meaning", {
          disabled: unable,
          title: unable ? "This fit was made without the sentence encoder" : "",
        }),
      ),
      questionMenu(search.question, (question) => move({ question })),
      menu("code", "Code", [["", "Any code"], [NO_CODE, "No code"], ...codes.map((code) => [code.id, code.label])]),
      toneMenu(search.tone, (tone) => move({ tone })),
      menu("coder", "Coded by", [
        ["", "Coded by anyone"],
        ["person", "Coded by a person"],
        ["machine", "Coded by the machine"],
      ]),
    ];
  }

  /** @param {Given} given */
  function update(given) {
    /** @type {<Value extends string>(name: string, ...values: Value[]) => Value} */
    const among = (name, ...values) => values.find((value) => value === given[name]) ?? values[0];
    const before = search.query;
    const [query, by] = [given.query ?? "", among("by", "words", "meaning")];
    search = {
      query,
      by,
      code: given.code === NO_CODE || codeOf(given.code) ? given.code : "",
      coder: among("coder", "", "person", "machine"),
      tone: knownTone(given.tone),
      question: knownQuestion(given.question),
      order: among("order", "commonest", "unsure"),
      page: Number(given.page) || 1,
    };
    if (query !== before && !timer) input.value = query;
    input.placeholder = HINTS[by];
    const { basis, survey, busy } = store.state;
    redraw(
      filters,
      [search.by, search.code, search.coder, search.question, search.tone, basis, survey.meaning || busy],
      controls,
    );
    list.show(search);
  }

  /** @param {KeyboardEvent} event */
  const shortcut = (event) => !isTyping(event) && { "/": () => input.select(), j: list.focus }[event.key];
  return { element, update, shortcut, focus: () => input.focus() };
}
