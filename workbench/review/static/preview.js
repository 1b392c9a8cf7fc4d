// What a new code or a split would hold. The server works it out by the very steps that it would store.
import { button, counted, h, number } from "./dom.js";
import { questionLine } from "./questions.js";
import { percent } from "./shares.js";
import { post, store } from "./store.js";

/** @import { Preview, Previewed, PreviewedCode, ShownAnswer } from "#server" */

const SHOWN = 20;
const [LONG, PASSAGE] = [240, 180]; // characters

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
  const wanted = () => JSON.stringify([request(), shown]);

  // One request runs at a time, and takes what is typed by then.
  function refresh() {
    running = running.then(async () => {
      const now = wanted();
      if (now !== drawn && element.isConnected) {
        await post("preview", { ...request(), shown }).then(
          (preview) => now === wanted() && draw(preview, ""),
          (/** @type {Error} */ error) => now === wanted() && draw(null, error.message),
        );
        drawn = now === wanted() ? now : "";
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
    code.answers.length < code.unread &&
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
 * Where a clause stands in its answer. The clause was cleaned, so it is found by its longest run of words that is there.
 * @type {(clause: string, text: string) => number}
 */
function placeOf(clause, text) {
  const [words, lower] = [clause.split(" ").slice(0, 12), text.toLowerCase()];
  for (let size = words.length; size > 0; size--)
    for (let first = 0; first + size <= words.length; first++) {
      const place = lower.indexOf(words.slice(first, first + size).join(" "));
      if (place >= 0) return place;
    }
  return 0;
}

/**
 * A long answer shows the passage around the clause that bears on the code, and opens to the whole.
 * @param {ShownAnswer} answer
 * @param {string} [gist]
 */
export function textOf({ text, people, question }, gist = "") {
  const times = [people > 1 && h("small", null, ` ×${number(people)}`), questionLine(question)];
  if (text.length <= LONG) return h("span.text", { dir: "auto" }, text, times);
  const start = Math.max(0, Math.min(placeOf(gist, text) - PASSAGE / 3, text.length - PASSAGE));
  let passage = text.slice(start, start + PASSAGE);
  if (start > 0) passage = passage.replace(/^\S{0,20}\s|^/, "…");
  if (start + PASSAGE < text.length) passage = passage.replace(/\s\S{0,20}$|$/, "…");
  return h("details.text", { dir: "auto" }, h("summary", null, passage, times), text);
}

export const checkWarning = () =>
  store.state.check.rounds > 0 &&
  h("p.caution", null, "Your check will not correct a new code, or a net that has it, until you check further rounds.");
