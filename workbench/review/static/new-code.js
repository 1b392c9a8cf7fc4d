// Adding a code, with a preview of the answers that it will hold.
import { line } from "./dialogs.js";
import { ask, field, fill, h, redraw, segments } from "./dom.js";
import { checkWarning, heldLine, previewer, textOf } from "./preview.js";
import { act, store } from "./store.js";

/** @import { NewCode, Preview, ShownAnswer } from "#server" */

const HINTS = {
  words: "Every answer with one of the keywords. Untick any that do not belong.",
  meaning:
    "The answers nearest to the description, or else to the name, the least alike first. Untick any that do not belong.",
  chosen: "Just the ticked answers. In another wave it takes the answers most like them.",
};

/**
 * @param {{ label?: string, keywords?: string, description?: string, rows?: number[], nearest?: number }} start
 * @param {(id: string) => void} then
 */
export function newCode({ label = "", keywords = "", description = "", rows = [], nearest = 0 }, then) {
  /** @type {keyof typeof HINTS} */
  let by = rows.length ? "chosen" : nearest ? "meaning" : "words";
  const [chosen, without] = [new Set(rows), /** @type {Set<number>} */ (new Set())];
  const on = { input: () => preview.changed(300) };
  const inputs = {
    label: line(label, { required: true, on }),
    description: line(description, { on }),
    keywords: line(keywords, { on, "aria-label": "Keywords", placeholder: "Keywords, with commas: rude, abrupt" }),
    nearest: h("input", { type: "number", min: "1", value: String(nearest || 30), "aria-label": "How many", on }),
  };
  const [modes, hint, held] = [h(".segments", { role: "group" }), h("p.hint"), h(".held")];
  const reach = h("label", null, "The nearest ", inputs.nearest);
  const body = h(".parts", null, held);

  /** @returns {NewCode} */
  const request = () => ({
    wording: {
      label: inputs.label.value,
      description: inputs.description.value,
      keywords: by === "words" ? inputs.keywords.value : "",
    },
    nearest: by === "meaning" ? Math.max(1, Math.round(Number(inputs.nearest.value))) : 0,
    rows: by === "chosen" ? [...chosen] : [],
    without: [...without],
  });
  const named = () => {
    const add = request();
    return { add: { ...add, wording: { ...add.wording, label: inputs.label.value.trim() || "new code" } } };
  };
  const preview = previewer(body, named, draw);

  /** @type {(answer: ShownAnswer, isHeld: boolean, gist?: string) => HTMLElement} */
  function item(answer, isHeld, gist) {
    /** @param {{ currentTarget: HTMLInputElement }} event */
    const toggled = ({ currentTarget: { checked } }) => {
      (checked ? without : chosen).delete(answer.row);
      (checked ? chosen : without).add(answer.row);
      preview.changed(400);
    };
    const box = h("input", {
      type: "checkbox",
      checked: isHeld,
      "data-key": `row ${answer.row}`,
      on: { change: toggled },
    });
    return h("label.shown", null, box, textOf(answer, gist));
  }

  /** @type {(found: Preview | null, fault: string) => void} */
  function draw(found, fault) {
    redraw(held, [found, fault], () => {
      if (!found) return h("p.refused", null, fault);
      const [code] = found.codes;
      return [
        heldLine(code),
        !code.people &&
          h("p.hint", null, "It holds no answer yet. You can still add it, and give it to answers as you teach."),
        code.answers.map((answer, at) => item(answer, true, code.gists[at])),
        preview.more(code),
        found.left_out.length > 0 && h("p.held-head", null, h("strong", null, "Alike, but left out")),
        found.left_out.map((answer) => item(answer, false)),
      ];
    });
  }

  /** @param {string} mode */
  function choose(mode) {
    by = /** @type {keyof typeof HINTS} */ (mode);
    /** @type {[string, string][]} */
    const offered = [["words", "Keywords"]];
    if (store.state.survey.meaning || nearest) offered.push(["meaning", "Meaning"]);
    if (rows.length) offered.push(["chosen", "Chosen answers"]);
    redraw(modes, by, () => segments(offered, by, choose));
    [inputs.keywords.hidden, reach.hidden] = [by !== "words", by !== "meaning"];
    fill(hint, HINTS[by]);
    preview.changed();
  }

  inputs.keywords.style.flex = "1";
  ask(
    {
      title: "New code",
      confirm: "Add code",
      submit: () => act("frame/add", request()),
      holdsWork: () => without.size > 0,
      after: ({ state: { codes } }) => then(codes[codes.length - 1].id),
    },
    h(".pair", null, field("Name", inputs.label), field("Description", inputs.description)),
    h(".row", null, h("strong", null, "Holds by"), modes, inputs.keywords, reach),
    hint,
    body,
    checkWarning(),
  ).classList.add("making", "one");
  choose(by);
}
