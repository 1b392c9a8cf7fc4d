// Several coders: settling their disagreements, one answer at a time.
import { agreementTables } from "./agreement.js";
import { askName } from "./coder.js";
import { button, counted, empty, h, key, number, once, redraw, segments } from "./dom.js";
import { picker } from "./picker.js";
import { prompt } from "./questions.js";
import { act, codesOf, get, load, store } from "./store.js";

/** @import { Disagreement, Disagreements } from "#server" */
/** @import { Screen } from "./route.js" */

/** @type {[string, string][]} */
const PANES = [
  ["list", "Disagreements"],
  ["agreement", "Agreement"],
];
const beginTurn = () =>
  askName({
    title: "Code the check as a further person",
    confirm: "Begin",
    begin: () => act("team/begin", {}, { quiet: true }),
  });

/** @param {Disagreement} answer */
function sides({ opinions }) {
  const given = [...new Set(opinions.flatMap((opinion) => opinion.codes))];
  const agreed = given.filter((id) => opinions.every((opinion) => opinion.codes.includes(id)));
  return { agreed, disputed: given.filter((id) => !agreed.includes(id)) };
}

/** @returns {Screen} */
export function teamScreen() {
  /** @type {Disagreements | null} */
  let found = null;
  let [seen, asked, pane] = ["", 0, "list"];

  /** @type {{ row?: number, after?: number }} */
  let wanted = {};

  /** @param {typeof wanted} place */
  async function show(place) {
    const mine = ++asked;
    wanted = place;
    const reply = await load(get("team/disagreements", wanted));
    if (!reply || mine !== asked) return;
    const isSame = JSON.stringify(found?.answer) === JSON.stringify(reply.answer);
    [found, wanted] = [reply, { row: reply.answer?.row }];
    draw();
    if (!reply.answer || isSame) return;
    const { agreed, disputed } = sides(reply.answer);
    shown.show({ ...reply.answer, following: 0 });
    choice.show(reply.answer.settled ?? agreed, disputed);
    list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string[]} codes */
  async function save(codes) {
    if (!found?.answer) return;
    const { row, settled } = found.answer;
    await show((await act("team/settle", { row, codes, seen: settled }, { quiet: true })) ? { after: row } : { row });
  }

  /** @param {-1 | 1} by */
  function move(by) {
    const place = found?.listed.findIndex((each) => each.row === found?.answer?.row) ?? -1;
    const other = place < 0 ? found?.listed.at(by < 0 ? -1 : 0) : found?.listed[place + by];
    if (other) show({ row: other.row });
  }

  const moves = { ArrowLeft: () => move(-1), ArrowRight: () => move(1) };
  const choice = picker({
    save,
    saveLabel: "Settle",
    caption: "In dispute",
    deliberate: true,
    keys: moves,
    buttons: [
      button(".quiet", ["Previous", key("←")], moves.ArrowLeft),
      button(".quiet", ["Next", key("→")], moves.ArrowRight),
    ],
  });
  const [shown, progress, opinions, pause] = [prompt(), h(".progress"), h(".opinions"), h(".pause")];
  const task = h(
    ".task.settling",
    { hidden: true },
    h(".task-head", null, h("h2", null, "Which codes should this answer have?"), progress),
    shown.parts,
    opinions,
    choice.element,
  );
  const [turns, panes, list, tables] = [h(".turns"), h(".segments"), h(".disagreements"), agreementTables()];
  const side = h("aside.card.side", { "aria-label": "The team" }, turns, panes, list, tables.element);

  /** @param {Disagreement} answer */
  function opinionLines(answer) {
    const { disputed } = sides(answer);
    return answer.opinions.map(({ coder, codes }) => [
      h("strong.name", { dir: "auto", title: coder }, coder),
      h(
        ".chips",
        null,
        codesOf(codes).map(({ id, label }) =>
          h("span.chip", { marks: { disputed: disputed.includes(id) } }, h("span", { dir: "auto" }, label)),
        ),
        !codes.length && h("span.chip.none", null, "No code"),
      ),
      button(
        ".link",
        "Settle on these",
        once(() => save(codes)),
        { "aria-label": `Settle on the codes of ${coder}` },
      ),
    ]);
  }

  function between() {
    const { check, team, learnt, revision } = store.state;
    if (found?.size) {
      return [
        h("span.seal", null, "✓"),
        h("h2", null, `${counted(found.size, "disagreement")} settled`),
        h("p", null, "The settled codes count in the shares. Choose an answer in the list to settle it otherwise."),
      ];
    }
    if (team.turns.length) return empty("Somebody is coding the check", "Its disagreements show once they stop.");
    if (team.compared) return empty(learnt === revision ? "No disagreement to settle" : "Comparing…");
    return [
      h("h2", null, "Would another person give the same codes?"),
      h("p", null, "A second person codes the same check, without seeing the first one's codes or the machine's."),
      h(
        "ul",
        null,
        h("li", null, "Kappa, and the gap between their shares, show which codes depend on who gives them."),
        h("li", null, "Their disagreements come here to be settled. Until then each person's codes count for half."),
        !check.rounds && h("li", null, "First finish a round under Check."),
      ),
    ];
  }

  function turnLines() {
    const { check, team } = store.state;
    return [
      team.turns.map(({ coder, done, size }) =>
        h(
          "p.caution",
          null,
          `${coder} is coding the check: ${number(done)} of ${number(size)}. Those answers are hidden meanwhile. `,
          button(".link", "End that turn", () => act("team/end", { of: coder })),
        ),
      ),
      button(found?.size ? "" : ".primary", "Code the check as a further person", beginTurn, {
        disabled: !check.rounds,
        "data-key": "begin",
      }),
    ];
  }

  function listLines() {
    const { listed = [], before = 0, answer = null } = found ?? {};
    return listed.map(({ row, text, open }, place) =>
      button(
        ".quiet.listed",
        [
          h("span.hint", null, number(before + place + 1)),
          h("span.name", { dir: "auto" }, text),
          !open && h("span.badge.good", null, "Settled"),
        ],
        () => show({ row }).then(choice.focus),
        { "aria-current": row === answer?.row, "data-key": `row-${row}`, tabIndex: -1 },
      ),
    );
  }

  function draw() {
    if (!found) return;
    const { answer, size, open } = found;
    const { check, team, codes, learnt, revision } = store.state;
    [task.hidden, pause.hidden] = [!answer, Boolean(answer)];
    redraw(pause, [size, check.rounds, team, learnt === revision], between);
    const isSettled = found.listed.some((each) => each.row === answer?.row && !each.open);
    redraw(progress, [size, open, isSettled], () => [
      isSettled && h("span.badge.good", null, "Settled"),
      h("span.hint", null, `${number(open)} of ${number(size)} left`),
      h("progress", { max: size, value: size - open }),
    ]);
    redraw(opinions, [answer, codes], () => answer && opinionLines(answer));
    redraw(turns, [team.turns, check.rounds, size > 0], turnLines);
    redraw(list, [found.listed, answer?.row], listLines);
    redraw(panes, pane, () => segments(PANES, pane, choosePane));
    const isAgreement = pane === "agreement" || !size;
    [panes.hidden, list.hidden, tables.element.hidden] = [!size, isAgreement, !isAgreement];
    if (isAgreement) tables.update();
  }

  /** @param {string} name */
  function choosePane(name) {
    pane = name;
    draw();
  }

  function update() {
    const { basis, revision, learnt, team } = store.state;
    const now = JSON.stringify([basis, revision, learnt, team.turns.length]);
    if (now !== seen && !store.sending) {
      seen = now;
      show(wanted);
    }
    choice.update();
    draw();
  }
  return {
    element: h(".page", null, h(".queue.checking", null, h("section.card.work", null, task, pause), side)),
    update,
    focus: choice.focus,
    shortcut: (event) =>
      (event.key === "/" && choice.focus) ||
      ((event.key === "ArrowLeft" || event.key === "ArrowRight") && moves[event.key]),
    undone: (row) => row !== null && show({ row }),
  };
}
