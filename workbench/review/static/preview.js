// What a new code or a split would hold. The server works it out by the very steps that it would store.
import { button, counted, h, number } from "./dom.js";
import { percent } from "./shares.js";
import { post, store } from "./store.js";

/** @import { Preview, Previewed, PreviewedCode, ShownAnswer } from "#server" */

const SHOWN = 20;
const LONG = 150;

/**
 * @param {HTMLElement} element is marked while the preview is behind
 * @param {() => Previewed} request
 * @param {(preview: Preview | null, fault: string) => void} draw
 */
export function previewer(element, request, draw) {
  let shown = SHOWN;
  let [drawn, running] = ["", Promise.resolve()];
  /** @type {number | undefined} */
  let timer;
  const wanted = () => JSON.stringify([request(), shown, store.state.revision]);

  // One request runs at a time, and takes what is typed by then.
  function refresh() {
    running = running.then(async () => {
      const now = wanted();
      if (now !== drawn && element.isConnected) {
        await post("preview", { ...request(), shown }).then(
          (preview) => draw(preview, ""),
          (/** @type {Error} */ error) => draw(null, error.message),
        );
        drawn = now;
      }
      element.ariaBusy = String(drawn !== wanted());
    });
  }

  /** @param {number} [milliseconds] */
  function changed(milliseconds = 0) {
    element.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(refresh, milliseconds);
  }

  /** @param {PreviewedCode} code */
  const more = (code) =>
    code.answers.length < code.distinct &&
    button(".link", "Show more", () => {
      shown = Math.min(1000, shown + 2 * SHOWN);
      changed();
    });
  return { changed, more };
}

/** @param {PreviewedCode} code */
export const heldLine = (code) =>
  h("p.held-head", null, h("strong", null, counted(code.people, "answer")), ` · ${percent(code.share)}`);

/**
 * A long answer shows the clause that bears on the code, and opens to the whole.
 * @param {ShownAnswer} answer
 * @param {string} [gist]
 */
export function textOf({ text, people }, gist) {
  const times = people > 1 && h("small", null, ` ×${number(people)}`);
  if (text.length <= LONG) return h("span.text", { dir: "auto" }, text, times);
  return h("details.text", { dir: "auto" }, h("summary", null, `…${(gist ?? text).slice(0, LONG)}…`, times), text);
}

export const checkWarning = () =>
  store.state.check.rounds > 0 &&
  h("p.caution", null, "Your check will not correct a new code, or a net that has it, until you check further rounds.");
