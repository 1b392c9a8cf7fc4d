// The teaching queue: the answer that would teach the coder most, with its guess.
import { newCode } from "./dialogs.js";
import { button, counted, empty, fill, h, key, number, redraw, waiting } from "./dom.js";
import { picker } from "./picker.js";
import { prompt } from "./questions.js";
import { address } from "./route.js";
import { bar, ordered, percent, rowOf, scaleOf } from "./shares.js";
import { act, get, load, post, store, undo } from "./store.js";

/** @import { FrameCode, ShownAnswer } from "#server" */
/** @import { Screen } from "./route.js" */

/** @returns {Screen} */
export function teachScreen() {
  /** @type {ShownAnswer | null} */
  let answer = null;
  let [asked, seen, version] = [0, "", -1];
  /** @type {(path: "code" | "skip", codes?: string[]) => Promise<unknown>} */
  const send = async (path, codes) =>
    answer && (await act(path, { row: answer.row, codes }, { quiet: true })) && next();
  const skip = () => send("skip");
  const addCode = () => newCode({}, (id) => answer && choice.add(id));
  const choice = picker({
    save: async (codes) => send("code", codes),
    saveLabel: "Save",
    keys: { ArrowRight: skip, ArrowLeft: undo, "+": addCode },
    buttons: [
      button(".quiet", ["Back", key("←")], undo, { title: "Undo the last action" }),
      button(".quiet", ["Skip", key("→")], skip),
      button(".quiet", ["New code", key("+")], addCode),
    ],
  });
  const [shown, message, side] = [prompt(), h("div"), h("aside.card.side")];
  const task = h(
    ".task",
    { hidden: true },
    h(".task-head", null, h("h2", null, "Which codes fit this answer?")),
    shown.parts,
    choice.element,
  );
  const element = h(".page", null, h(".queue", null, h("section.card.work", null, task, message), side));

  /**
   * @param {ShownAnswer | null} next
   * @param {boolean} [isWaiting]
   */
  function show(next, isWaiting) {
    answer = next;
    task.hidden = !answer;
    if (!answer) {
      const done = empty(
        "Nothing is left to teach",
        h("p", null, "You have coded or skipped every answer that the coder would ask about."),
      );
      return fill(message, isWaiting ? waiting("Choosing the answer that would teach the coder most") : done);
    }
    fill(message);
    shown.show(answer);
    choice.show(answer.codes, answer.likeliest);
  }

  async function next() {
    const mine = ++asked;
    const found = await load(get("teach"));
    if (found && mine === asked) show(found.answer, found.waiting);
  }

  /** @param {number | null} row */
  async function undone(row) {
    const [earlier] = (row !== null && (await load(post("answers", { rows: [row] })))) || [];
    if (earlier) show(earlier);
    else if (answer?.status !== "machine") next();
  }

  function sidebar() {
    const { codes, tables, taught, history, survey } = store.state;
    /** @param {FrameCode} code */
    const row = (code, share = rowOf(tables.shares.codes, code.id)) =>
      h(
        "a.share-row",
        { href: address("frame", { code: code.id }), tabIndex: -1 },
        h("span.name", { dir: "auto" }, code.label),
        bar(share, scaleOf(tables.shares)),
        h("span.share.figure", null, share ? percent(share.share) : "…"),
      );
    return [
      h("p.big", null, h("strong", null, number(taught)), taught === 1 ? " answer taught" : " answers taught"),
      h(
        "p.hint",
        null,
        taught
          ? `Last: ${history[0] ?? "coded before this review"}`
          : "The coder's guess is ticked. Correct it and save. It learns from every answer, and a few hundred are usually enough.",
      ),
      h(
        "h3",
        null,
        `Shares of ${counted(codes.length, "code")}`,
        survey.questions.length > 1 && ", over all questions",
      ),
      h(
        ".share-rows",
        null,
        ordered(codes).map((code) => row(code)),
      ),
    ];
  }

  function update() {
    const { state } = store;
    redraw(side, [state.codes, state.tables, state.taught, state.history[0]], sidebar);
    choice.update();
    // Another fit, or a round drawn in another tab, may take the answer away.
    const now = JSON.stringify([state.basis.split("-")[0], Boolean(state.check.open)]);
    if (now !== seen || (!answer && state.version !== version)) next();
    [seen, version] = [now, state.version];
  }
  return { element, update, undone, focus: choice.focus, shortcut: (event) => event.key === "/" && choice.focus };
}
