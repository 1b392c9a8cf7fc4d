// The header, and the change from screen to screen.
import { answersScreen } from "./answers.js";
import { checkScreen } from "./check.js";
import { nameButton, ownTurn } from "./coder.js";
import { counted, fill, h, isPlain, isTyping, part, redraw, targetOf } from "./dom.js";
import { frameScreen } from "./frame.js";
import { notices, showKeys } from "./notices.js";
import { publishScreen } from "./publish.js";
import { address, current, go } from "./route.js";
import { secondScreen } from "./second.js";
import { onChange, poll, redo, signIn, store, undo } from "./store.js";
import { teachScreen } from "./teach.js";
import { teamScreen } from "./team.js";

/** @import { Screen } from "./route.js" */

/** @type {Record<string, () => Screen>} */
const SCREENS = {
  frame: frameScreen,
  answers: answersScreen,
  teach: teachScreen,
  check: checkScreen,
  team: teamScreen,
  publish: publishScreen,
};
const BLIND = "blind"; // in place of every screen, during a person's turn at the check
/** @param {string} tab */
const keyOf = (tab) => (tab === "team" ? "m" : tab[0]);
let name = "";
/** @type {Screen | undefined} */
let screen;

function status() {
  const { state, link, sending } = store;
  if (link !== "open") return ["fault", "Not connected"];
  if (state.publishing) return ["busy", "Publishing"];
  if (sending) return ["busy", "Saving"];
  if (store.refusal) return ["fault", "Not saved"];
  return state.learnt !== state.revision && state.busy ? ["busy", "Saved, learning"] : ["saved", "Saved"];
}

function drawHeader() {
  const { state } = store;
  part("top").hidden = false;
  part("title").textContent = part("title").title = state.survey.title;
  redraw(part("about"), state.survey, () => [
    counted(state.survey.answers, "answer") +
      (state.survey.questions.length > 1 && !state.survey.unscored
        ? ` to ${state.survey.questions.length} questions`
        : ""),
    state.survey.synthetic && h("span.badge.synthetic", null, "Synthetic data"),
  ]);
  redraw(part("tabs"), [name, state.published], () =>
    Object.keys(SCREENS).map((each) =>
      h(
        "a",
        { href: address(each), "aria-current": each === name, "data-key": each },
        each[0].toUpperCase() + each.slice(1),
        each === "publish" && !state.published && h("span.dot", { title: "You have unpublished changes" }),
      ),
    ),
  );
  redraw(part("coder"), [store.coder, state.team.names], nameButton);
  document.body.classList.toggle("blind", name === BLIND);
  [part("status").className, part("status").textContent] = status();
  part("status").title = store.refusal;
  for (const [id, verb] of /** @type {const} */ ([
    ["undo", "Undo"],
    ["redo", "Redo"],
  ])) {
    part(id).toggleAttribute("disabled", !state[id]);
    part(id).title = state[id] ? `${verb}: ${state[id].label}` : "";
  }
  document.body.classList.toggle("stale", state.learnt !== state.revision);
}

function draw() {
  const { latest: state, link } = store;
  redraw(
    part("notices"),
    [
      link,
      state && [state.fault, state.folder_fault, state.refitted, state.older, state.survey.unscored, state.set_aside],
    ],
    notices,
  );
  if (!state) return;
  const route = current();
  const routed = Object.hasOwn(SCREENS, route.screen) ? route.screen : "frame";
  const wanted = ownTurn() ? BLIND : routed;
  const isNew = wanted !== name;
  if (isNew) {
    [name, screen] = [wanted, wanted === BLIND ? secondScreen() : SCREENS[wanted]()];
    document.querySelector("dialog")?.close();
    fill(part("screen"), screen.element);
  }
  drawHeader();
  screen?.update(route.parameters);
  if (isNew) screen?.focus?.();
}

/**
 * Drawn at once, so that the very next key reaches the new screen.
 * @param {string} tab
 */
function switchTo(tab) {
  go(tab);
  draw();
}

/** @param {KeyboardEvent} event */
function keydown(event) {
  if (event.defaultPrevented || !screen || document.querySelector("dialog")) return;
  /** @type {(() => unknown) | false | undefined} */
  let command;
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") {
    if (name !== BLIND && (!isTyping(event) || !(/** @type {HTMLInputElement} */ (event.target).value)))
      command = event.shiftKey ? redo : undo;
  } else if (isTyping(event)) {
    if (event.key === "Escape") command = () => targetOf(event).blur();
  } else if (isPlain(event)) {
    const tab = Object.keys(SCREENS).find((each) => name !== BLIND && keyOf(each) === event.key);
    command = screen.shortcut?.(event) || (tab && (() => switchTo(tab))) || (event.key === "?" && showKeys);
  }
  if (!command) return;
  event.preventDefault();
  command();
}

// The link of the screen that is already open would keep the keys.
part("tabs").addEventListener("click", () => screen?.focus?.());
part("undo").addEventListener("click", undo);
part("redo").addEventListener("click", redo);
part("help").addEventListener("click", showKeys);
addEventListener("keydown", keydown);
addEventListener("undone", (event) => screen?.undone?.(/** @type {CustomEvent<number | null>} */ (event).detail));
addEventListener("focus", poll);
addEventListener("hashchange", async () => ((await signIn()) ? location.reload() : draw()));
// Leaving a field saves it, so a reload does not lose what was typed there.
addEventListener("beforeunload", (event) => {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  if (store.sending) event.preventDefault();
});
onChange(draw);
await signIn();
poll();
