// The blind check: random answers without the machine's codes, and what the finished rounds show.
import { button, counted, empty, fill, focusOn, forgetDrawn, h, key, number, redraw, waiting } from "./dom.js";
import { picker } from "./picker.js";
import { prompt } from "./questions.js";
import { go } from "./route.js";
import { grouped, interval, percent, rowOf } from "./shares.js";
import { act, get, load, store } from "./store.js";

/** @import { BlindAnswer, CheckedShare } from "#server" */
/** @import { Given, Screen } from "./route.js" */
/** @import { Tones } from "./tones.js" */

/** @param {number | null | undefined} value */
const rate = (value) => (value === null || value === undefined ? "–" : `${Math.round(100 * value)}%`);
const COLUMNS = {
  Code: "",
  Share: "Corrected by your check",
  "95% interval": "",
  Right: "Precision: of the answers that the machine gives this code, those that you do too",
  Found: "Recall: of the answers that you give this code, those that the machine does too",
};
const MARGINS = [2, 3, 4, 5, 7, 10];
export const aimedMargin = () => Number(localStorage.getItem("margin")) || 3;

/** @returns {Screen} */
export function checkScreen() {
  /** @type {BlindAnswer | null} */
  let answer = null;
  /** @type {number | null} */
  let previous = null;
  /** @type {number | null} */
  let following = null;
  /** @type {string | undefined} */
  let row;
  let [seen, asked] = ["", 0];
  /** @param {number | null} to an answer that was checked, or null for the next new one */
  function move(to) {
    row = to === null ? undefined : String(to);
    go("check", { row }, { replace: true });
    return next();
  }
  const back = () => previous !== null && move(previous);
  const forward = () => answer?.codes && move(following);
  /** @type {(codes: string[], tones: Tones) => Promise<void>} */
  async function save(codes, tones) {
    if (answer && (await act("check", { row: answer.row, codes, tones }, { quiet: true }))) await move(following);
  }
  const backButton = button(".quiet", ["Back", key("←")], back);
  const forwardButton = button(".quiet", ["Next", key("→")], forward);
  const choice = picker({
    save,
    saveLabel: "Save",
    deliberate: true,
    toned: true,
    keys: { ArrowLeft: back, ArrowRight: forward },
    buttons: [backButton, forwardButton],
  });
  const [shown, progress, pause] = [prompt(), h(".progress"), h(".pause")];
  const task = h(
    ".task",
    { hidden: true },
    h(".task-head", null, h("h2", null, "Which codes fit this answer?"), progress),
    shown.parts,
    choice.element,
  );
  const findings = results();
  const element = h(
    ".page",
    null,
    h(".queue.checking", null, h("section.card.work", null, task, pause), findings.element),
  );

  async function next() {
    const mine = ++asked;
    const found = await load(get("check", { row: row ? Number(row) || 0 : null, coder: store.coder }));
    if (!found || mine !== asked) return;
    const isSame = JSON.stringify(answer) === JSON.stringify(found.answer);
    ({ answer, previous, next: following } = found);
    forwardButton.hidden = !answer?.codes;
    [task.hidden, pause.hidden, backButton.disabled] = [!answer, Boolean(answer), previous === null];
    draw();
    // After a round, a second Enter must not draw another.
    if (!answer)
      return focusOn(pause.querySelector(store.state.check.rounds ? "h2" : ".primary"), { preventScroll: true });
    if (isSame) return;
    shown.show(answer);
    choice.show(answer.codes ?? [], [], answer.tones);
  }

  /** @param {MouseEvent & { currentTarget: HTMLElement }} event */
  async function start(event) {
    if (event.detail > 1 || event.currentTarget.ariaBusy === "true") return;
    event.currentTarget.ariaBusy = "true";
    await act("draw", {}, { quiet: true });
    forgetDrawn(pause);
    await next();
  }

  function between() {
    const { rounds, checked, round_size } = store.state.check;
    const byRespondent = store.state.survey.columns > 1;
    const size = byRespondent ? `about ${round_size}` : round_size;
    const begin = button(
      ".primary.large",
      rounds ? `Check ${size} more` : [`Check ${size} answers`, key("Enter")],
      start,
      { "data-key": "start" },
    );
    if (rounds) {
      return [
        h("span.seal", null, "✓"),
        h("h2", { tabIndex: -1, "data-key": "done" }, `${counted(checked, "answer")} checked`),
        h("p", null, "Each round narrows the intervals. Stop when they are narrow enough for your purpose."),
        h(".buttons", null, previous !== null && button(".quiet", "Revise the last", back), begin),
      ];
    }
    return [
      h("h2", null, "How far can the shares be trusted?"),
      h(
        "p",
        null,
        "Code a random sample without seeing the machine's codes. That measures its errors, and takes them out of the shares.",
      ),
      h(
        "ul",
        null,
        h("li", null, "Settle the frame first. A code that is added later needs further rounds."),
        h(
          "li",
          null,
          `Answers come in rounds of ${size}. A round counts once it is complete. No answer can be skipped, and neither a draw nor what came before it can be undone.`,
        ),
        byRespondent &&
          h("li", null, "Respondents are drawn with all their answers, so that every question is checked."),
        h("li", null, "The intervals start wide and narrow with each round. A few hundred answers is usual."),
      ),
      h(".buttons", null, begin),
    ];
  }

  function draw() {
    const { check } = store.state;
    redraw(pause, [check.rounds, check.checked, previous], between);
    redraw(progress, [check.open, answer?.codes], () =>
      answer?.codes || !check.open
        ? h("span.badge", null, "Revising your own codes")
        : [
            h("span.hint", null, `Blind · ${check.open.done + 1} of ${check.open.size}`),
            h("progress", { max: check.open.size, value: check.open.done }),
          ],
    );
  }

  /** @param {Given} parameters */
  function update(parameters) {
    const { basis, check, undo } = store.state;
    const now = JSON.stringify([basis, check.open, check.rounds, undo, parameters.row, store.coder]);
    row = parameters.row;
    if (now !== seen && !store.sending) {
      seen = now;
      next();
    }
    choice.update();
    findings.update();
  }
  return { element, update, focus: choice.focus, shortcut: (event) => event.key === "/" && choice.focus };
}

function results() {
  let [margin, seen] = [aimedMargin(), ""];
  const [head, table, needed] = [h(".findings"), h(".results"), h("p.needed")];
  /** @param {{ currentTarget: HTMLSelectElement }} event */
  const choose = (event) => {
    margin = Number(event.currentTarget.value);
    localStorage.setItem("margin", String(margin));
    update();
  };
  const target = h(
    ".target",
    null,
    h(
      "label",
      null,
      "Aim for ",
      h(
        "select",
        { on: { change: choose } },
        MARGINS.map((value) => h("option", { value: String(value), selected: value === margin }, `±${value} points`)),
      ),
    ),
    needed,
  );
  const element = h("aside.card.side", { "aria-label": "Results of the check" }, head, target, table);

  function heading() {
    const {
      tables: { accuracy, checked },
      check,
      codes,
    } = store.state;
    /** @type {(value: string, label: string) => HTMLElement} */
    const stat = (value, label) => h(".stat", null, h("strong.figure", null, value), h("span", null, label));
    const uncovered = codes.filter((code) => check.uncovered.includes(code.id)).map((code) => `“${code.label}”`);
    return [
      h(
        ".stats",
        null,
        stat(number(check.checked), "answers checked"),
        stat(rate(accuracy?.precision), "of the machine's codes are right"),
        stat(rate(accuracy?.recall), "of your codes it finds"),
      ),
      checked?.pooled &&
        h("p.hint.pooled", null, `${checked.pooled} That holds for the shares below and for the checks needed.`),
      uncovered.length > 0 &&
        h(
          "p.caution",
          null,
          `Check again for ${uncovered.join(", ")}. The frame changed after your ${counted(check.rounds, "round")}, which correct only the other codes.`,
        ),
      !check.rounds &&
        empty(
          "No results yet",
          h("p", null, "The machine's accuracy and the corrected shares appear here after the first round."),
        ),
    ];
  }

  function rows() {
    const {
      tables: { checked },
      codes,
    } = store.state;
    /** @type {(label: string, row: CheckedShare | undefined) => HTMLElement} */
    const line = (label, row) => {
      const corrected = row && ["corrected", "people"].includes(row.coded_by);
      return h(
        "tr",
        null,
        h("th", { dir: "auto", scope: "row", title: label }, label),
        corrected
          ? [
              h("td.figure", null, percent(row.share)),
              h("td.figure.hint", null, interval(row)),
              h("td.figure", null, rate(row.precision)),
              h("td.figure", null, rate(row.recall)),
            ]
          : h("td.hint", { colSpan: 4 }, "Not checked yet"),
      );
    };
    return (
      checked &&
      h(
        "table",
        null,
        h(
          "thead",
          null,
          h(
            "tr",
            null,
            Object.entries(COLUMNS).map(([name, title]) => h("th", { scope: "col", title }, name)),
          ),
        ),
        h(
          "tbody",
          null,
          grouped(codes).map((group) => [
            group.net && line(`Net: ${group.net}`, rowOf(checked.nets, group.net)),
            group.codes.map((code) => line(code.label, rowOf(checked.codes, code.id))),
          ]),
        ),
      )
    );
  }

  async function update() {
    const { tables, check, codes, learnt } = store.state;
    redraw(head, [tables.accuracy, tables.checked?.pooled, check.checked, check.uncovered, codes], heading);
    redraw(table, [tables.checked, codes], rows);
    target.hidden = !tables.checked || Object.values(tables.checked.codes).every((row) => row.coded_by !== "corrected");
    const now = `${learnt} ${margin}`;
    if (target.hidden || now === seen) return;
    seen = now;
    fill(needed, waiting(""));
    const found = await get("checks-needed", { width: margin / 50 }).catch(() => null);
    if (now !== seen) return;
    const reached =
      found?.more === 0
        ? "Reached."
        : found?.more && `About ${number(found.more)} more checks, for “${found.neediest}”.`;
    const beyond =
      found &&
      found.out_of_reach > 0 &&
      ` The survey is too small for that in ${counted(found.out_of_reach, "share")}.`;
    fill(needed, reached && h("strong", null, reached), beyond);
  }
  return { element, update };
}
