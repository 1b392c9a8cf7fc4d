// What the person must know on every screen, and the list of keys.
import { button, counted, h, key, modal } from "./dom.js";
import { act, store, undo } from "./store.js";

/** @import { Child } from "./dom.js" */

/** @type {(look: string, text: string, ...buttons: Child[]) => HTMLElement} */
const notice = (look, text, ...buttons) => h(`.notice${look}`, { role: "alert" }, h("p", null, text), buttons);

export function notices() {
  const { latest: state, link } = store;
  if (link === "stopped")
    return notice(
      ".fault",
      "The server has stopped. Your work so far is saved. Run surveytopics review again, and open the address that it prints.",
    );
  if (link === "refused")
    return notice(
      ".fault",
      "This page needs the whole address that surveytopics review printed in the terminal. The address is new at every start.",
    );
  if (!state) return null;
  const { coded, checked } = state.set_aside;
  return [
    state.folder_fault && notice(".fault", state.folder_fault),
    state.fault &&
      notice(
        ".fault",
        `The shares shown are out of date. ${state.fault}`,
        state.undo && button("", "Undo the last action", undo),
      ),
    state.refitted &&
      notice(
        "",
        "This folder has been fitted again. Your frame and codes are kept, and the page shows them, not the new fit's.",
        button("", "Keep my work", () => act("keep-work", {})),
        button("", "Use the new fit instead", () => act("take-fit", {})),
      ),
    state.older &&
      notice(
        "",
        "An earlier version made these results. From your first change on, this version codes the answers, so every share can move.",
      ),
    state.survey.unscored &&
      notice(
        "",
        "An earlier version stored the codes of the first question alone. Your next change codes every question, so the shares can move.",
        button("", "Code every question now", () => act("code-every-column", {})),
      ),
    coded + checked > 0 &&
      notice(
        "",
        `The survey's answers have changed, so ${counted(coded, "coded answer")} and ${counted(checked, "check")} no longer count. They stay saved, and count again with the earlier answers.`,
      ),
  ];
}

const KEYS = {
  Anywhere: [
    ["F A T C M P", "Frame, Answers, Teach, Check, Team, Publish"],
    ["Esc", "Leave a text box"],
    ["Ctrl+Z", "Undo"],
    ["Ctrl+Shift+Z", "Redo"],
  ],
  "Choosing codes": [
    ["1 … 9", "Tick a numbered code"],
    ["a … z", "Find a code, then Enter ticks it"],
    ["↓ ↑ Space", "Move, and tick"],
    ["Enter", "Save"],
    ["0", "No code applies"],
    ["+ - = *", "With tones: praise, complaint, neutral, mixed"],
    ["← →", "The answer before, and the next"],
    ["PgDn PgUp", "Scroll a long answer"],
  ],
  "Lists of answers": [
    ["/", "Search"],
    ["J K", "Next and previous"],
    ["Enter", "Edit the codes"],
    ["Y", "Confirm the codes"],
    ["X", "Select"],
    ["Q", "Quote it in the report"],
    ["1 … 9", "Move it to another part"],
    ["+ - N", "Add, remove or start a code"],
  ],
  Frame: [
    ["J K", "Next and previous code"],
    ["→ ←", "To its answers, and back"],
    ["R S", "Rename, split"],
    ["X", "Select, to merge or group"],
    ["N", "New code"],
  ],
};

export function showKeys() {
  /** @param {string} names */
  const keys = (names) => names.split(" ").map((name) => (name === "…" ? name : key(name)));
  /** @param {[string, string[][]]} section */
  const section = ([title, rows]) =>
    h(
      "section",
      null,
      h("h3", null, title),
      h(
        "dl",
        null,
        rows.map(([names, does]) => [h("dt", null, keys(names)), h("dd", null, does)]),
      ),
    );
  const dialog = modal(
    "Keyboard shortcuts",
    ".wide",
    h(".keys", null, Object.entries(KEYS).map(section)),
    h(
      ".buttons",
      null,
      button("", "Close", () => dialog.close()),
    ),
  );
}
