// A further person's turn at the check. While it lasts, their tab shows this screen and no other.
import { ownTurn } from "./coder.js";
import { button, counted, h, key, number, redraw } from "./dom.js";
import { picker } from "./picker.js";
import { prompt } from "./questions.js";
import { go } from "./route.js";
import { act, get, load, store } from "./store.js";

/** @import { CheckingTurn } from "#server" */
/** @import { Screen } from "./route.js" */

/** @returns {Screen} */
export function secondScreen() {
  /** @type {CheckingTurn} */
  let step = { answer: null, previous: null, next: null };
  /** @type {number | null} */
  let row = null;
  let [seen, asked] = ["", 0];

  /** @param {number | null} wanted */
  async function show(wanted) {
    const mine = ++asked;
    row = wanted;
    const found = await load(get("team/turn", { coder: store.coder, row }));
    if (!found || mine !== asked) return;
    const isSame = JSON.stringify(step.answer) === JSON.stringify(found.answer);
    step = found;
    [task.hidden, pause.hidden] = [!step.answer, Boolean(step.answer)];
    [backButton.disabled, onButton.hidden] = [step.previous === null, !step.answer?.codes];
    draw();
    if (!step.answer || isSame) return;
    shown.show(step.answer);
    choice.show(step.answer.codes ?? []);
  }

  /** @param {string[]} codes */
  async function save(codes) {
    if (!step.answer) return;
    const { answer, next } = step;
    const saved = await act("team/code", { row: answer.row, codes, seen: answer.codes }, { quiet: true });
    await show(saved ? next : row);
  }

  async function end() {
    if (await act("team/end", { of: store.coder }, { quiet: true })) go("team");
  }

  const back = () => step.previous !== null && show(step.previous);
  const on = () => step.answer?.codes && show(step.next);
  const [backButton, onButton] = [
    button(".quiet", ["Previous", key("←")], back),
    button(".quiet", ["Next", key("→")], on),
  ];
  const choice = picker({
    save,
    saveLabel: "Save",
    deliberate: true,
    keys: { ArrowLeft: back, ArrowRight: on },
    buttons: [backButton, onButton],
  });
  const [shown, progress, pause] = [prompt(), h(".progress"), h(".pause", { hidden: true })];
  const task = h(
    ".task",
    { hidden: true },
    h(".task-head", null, h("h2", null, "Which codes fit this answer?"), progress),
    shown.parts,
    choice.element,
  );
  const guide = h(".guide");
  const side = h(
    "aside.card.side",
    { "aria-label": "About your turn" },
    h("h2", null, "You are coding blind"),
    h("p", null, "Nobody else's codes show until you stop, nor the machine's. You may stop at any answer."),
    h(".buttons.start", null, button("", "Stop and compare", end)),
    guide,
  );

  function draw() {
    const { done = 0, size = 0 } = ownTurn() ?? {};
    redraw(progress, [done, size, step.answer?.codes], () =>
      step.answer?.codes
        ? h("span.badge", null, "Revising your own codes")
        : [
            h("span.hint", null, `Blind · ${number(Math.min(done + 1, size))} of ${number(size)}`),
            h("progress", { max: size, value: done }),
          ],
    );
    redraw(pause, [done], () => [
      h("span.seal", null, "✓"),
      h("h2", null, `${counted(done, "answer")} coded`),
      h("p", null, "That was the last. Once you have compared, your codes can no longer be revised."),
      h(".buttons", null, button(".quiet", "Revise the last", back), button(".primary.large", "Compare", end)),
    ]);
    const described = store.state.codes.filter((code) => code.description);
    redraw(guide, described, () =>
      described.map((code) => h("p", { dir: "auto" }, h("strong", null, code.label), " ", code.description)),
    );
  }

  function update() {
    const now = JSON.stringify([store.state.basis, store.state.revision, store.coder]);
    if (now !== seen && !store.sending) {
      seen = now;
      show(row);
    }
    choice.update();
  }
  return {
    element: h(".page", null, h(".queue", null, h("section.card.work", null, task, pause), side)),
    update,
    focus: choice.focus,
    shortcut: (event) => (event.key === "/" && choice.focus) || (event.key === "ArrowLeft" && back),
  };
}
