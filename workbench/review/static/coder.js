// Who is coding in this tab. Each tab has a name of its own, so two people can work side by side.
import { ask, button, counted, field, h } from "./dom.js";
import { act, setCoder, store } from "./store.js";

/** @param {string} name */
const folded = (name) => name.normalize("NFKC").toLowerCase().replace(/\s/g, "");

/** The turn at the check that this tab's person is in the middle of. */
export const ownTurn = () => store.state.team.turns.find((turn) => folded(turn.coder) === folded(store.coder));

/** @param {{ title?: string, confirm?: string, begin?: () => Promise<unknown> }} [options] */
export function askName({ title = "Who is coding?", confirm = "Save", begin } = {}) {
  const { names, unsigned } = store.state.team;
  const input = h("input", { type: "text", value: store.coder, maxLength: 60, required: true, list: "coders" });
  const mine = h("input", { type: "checkbox" });
  async function submit() {
    const typed = input.value.trim().replace(/\s+/g, " ");
    if (!typed) return false;
    setCoder(names.find((name) => folded(name) === folded(typed)) ?? typed);
    if (mine.checked && !(await act("team/sign", {}))) return false;
    return begin ? begin() : true;
  }
  ask(
    { title, confirm, submit },
    field("Your name", input, "It goes with the codes that you give in this tab. A public report leaves it out."),
    h(
      "datalist",
      { id: "coders" },
      names.map((value) => h("option", { value })),
    ),
    unsigned > 0 &&
      !begin &&
      h("label.tick-line", null, mine, `I coded the ${counted(unsigned, "answer")} that have no name yet`),
  );
}

/** Once codes carry names, a tab without one stands out. */
export const nameButton = () =>
  button(".quiet.coder", h("span.name", { dir: "auto" }, store.coder || "Your name"), () => askName(), {
    title: "Who is coding in this tab",
    marks: { wanted: !store.coder && store.state.team.names.length > 0 },
    "data-key": "coder",
  });
