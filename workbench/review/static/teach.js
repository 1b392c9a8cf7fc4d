// The teaching queue: the answer that would teach the coder most, with its guess.
import { button, counted, empty, fill, h, key, number, redraw, waiting } from "./dom.js";
import { newCode } from "./new-code.js";
import { picker } from "./picker.js";
import { prompt } from "./questions.js";
import { address, go } from "./route.js";
import { bar, ordered, percent, rowOf, scaleOf } from "./shares.js";
import { act, get, load, post, store } from "./store.js";
import { hasTones } from "./tones.js";

/** @import { FrameCode, TeachingTurn } from "#server" */
/** @import { Given, Screen } from "./route.js" */
/** @import { Tones } from "./tones.js" */

/** @returns {Screen} */
export function teachScreen() {
  /** @type {TeachingTurn} */
  let turn = { answer: null, waiting: true, previous: null, next: null, is_earlier: false };
  /** @type {string | undefined} */
  let row;
  let [asked, seen, version] = [0, "", -1];
  /** @param {number | null} to an answer that was taught or skipped, or null for the next new one */
  function move(to) {
    row = to === null ? undefined : String(to);
    go("teach", { row }, { replace: true });
    return next();
  }
  /** @type {(path: "code" | "skip", codes?: string[], tones?: Tones) => Promise<unknown>} */
  async function send(path, codes, tones) {
    const { answer, next: following } = turn;
    if (!answer) return;
    if (await act(path, { row: answer.row, codes, tones, decided: answer.decided }, { quiet: true }))
      return move(following);
    const [now] = (await load(post("answers", { rows: [answer.row] }))) ?? [];
    if (now && now.decided !== answer.decided) show({ ...turn, answer: now });
  }
  const back = () => turn.previous !== null && move(turn.previous);
  const forward = () => (turn.is_earlier ? move(turn.next) : send("skip"));
  const addCode = (label = "") => newCode({ label }, choice.add);
  const backButton = button(".quiet", ["Back", key("←")], back, { title: "To the answer before. Nothing is undone." });
  const forwardLabel = h("span");
  const choice = picker({
    save: (codes, tones) => send("code", codes, tones),
    toned: true,
    saveLabel: "Save",
    keys: { ArrowRight: forward, ArrowLeft: back, "+": () => addCode() },
    buttons: [
      backButton,
      button(".quiet", [forwardLabel, key("→")], forward),
      button(".quiet", ["New code", !hasTones() && key("+")], () => addCode()),
    ],
    create: addCode,
  });
  const [shown, message, side, revising] = [prompt(), h("div"), h("aside.card.side"), h("span.badge")];
  const task = h(
    ".task",
    { hidden: true },
    h(".task-head", null, h("h2", null, "Which codes fit this answer?"), revising),
    shown.parts,
    choice.element,
  );
  const element = h(".page", null, h(".queue", null, h("section.card.work", null, task, message), side));

  /** @param {TeachingTurn} found */
  function show(found) {
    const { answer, waiting: isWaiting, previous, is_earlier } = found;
    turn = found;
    [task.hidden, backButton.disabled, revising.hidden] = [!answer, previous === null, !is_earlier];
    if (!answer) {
      const done = empty(
        "Nothing is left to teach",
        h("p", null, "You have coded or skipped every answer that the coder would ask about."),
        previous !== null && button(".link", "Revise the last", back),
      );
      return fill(message, isWaiting ? waiting("Choosing the answer that would teach the coder most") : done);
    }
    forwardLabel.textContent = is_earlier ? "Next" : "Skip";
    revising.textContent = answer.status === "machine" ? "You skipped this" : "Revising your own codes";
    fill(message);
    shown.show(answer);
    choice.show(answer.codes, answer.likeliest, answer.tones);
  }

  async function next() {
    const mine = ++asked;
    const found = await load(get("teach", row ? { row: Number(row) || 0 } : {}));
    if (found && mine === asked) show(found);
  }

  /** @param {number | null} earlier */
  async function undone(earlier) {
    const [answer] = (earlier !== null && (await load(post("answers", { rows: [earlier] })))) || [];
    const now = await load(get("teach", earlier === null ? {} : { row: earlier }));
    if (now) show({ ...now, answer: answer ?? now.answer });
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

  /** @param {Given} parameters */
  function update(parameters) {
    const { state } = store;
    redraw(side, [state.codes, state.tables, state.taught, state.history[0]], sidebar);
    choice.update();
    // Another fit, or a round drawn in another tab, may take the answer away.
    const now = JSON.stringify([state.basis.split("-")[0], Boolean(state.check.open)]);
    const hasMoved = parameters.row !== row;
    row = parameters.row;
    if (now !== seen || hasMoved || (!turn.answer && state.version !== version)) next();
    [seen, version] = [now, state.version];
  }
  return { element, update, undone, focus: choice.focus, shortcut: (event) => event.key === "/" && choice.focus };
}
