// The dialogs that change the frame.
import { ask, button, counted, field, h } from "./dom.js";
import { followLine } from "./questions.js";
import { netsOf } from "./shares.js";
import { act, codeOf, codesOf, store } from "./store.js";

/** @import { Outcome, Wording } from "#server" */
/** @import { Properties } from "./dom.js" */

/**
 * @param {string} [value]
 * @param {Properties<HTMLInputElement>} [properties]
 */
export const line = (value = "", properties) =>
  h("input", { type: "text", value, dir: "auto", autocomplete: "off", ...properties });
/** @param {string} id */
export const netList = (id) =>
  h(
    "datalist",
    { id },
    netsOf(store.state.codes).map((net) => h("option", { value: net })),
  );
/** @param {string[]} ids */
const names = (ids) =>
  h(
    "p.chips",
    null,
    codesOf(ids).map((code) => h("span.chip", null, h("span", { dir: "auto" }, code.label))),
  );
const checkWarning = () =>
  store.state.check.rounds > 0 &&
  h("p.caution", null, "Your check will not correct a new code until you check further rounds.");

/** @typedef {Record<"label" | "description" | "keywords", HTMLInputElement>} WordingInputs */
/** @type {(inputs: WordingInputs) => Wording} */
const wordingOf = ({ label, description, keywords }) => ({
  label: label.value,
  description: description.value,
  keywords: keywords.value,
});

/**
 * Runs `then` with the answer, if the action succeeds.
 * @param {Promise<Outcome | null>} answer
 * @param {(answer: Outcome) => void} [then]
 */
async function done(answer, then) {
  const outcome = await answer;
  if (outcome) then?.(outcome);
  return outcome;
}

/**
 * @param {{ label?: string, keywords?: string, description?: string, rows?: number[] }} start
 * @param {(id: string) => void} then
 */
export function newCode({ label = "", keywords = "", description = "", rows = [] }, then) {
  const inputs = { label: line(label, { required: true }), description: line(description), keywords: line(keywords) };
  const submit = () =>
    done(act("frame/add", { wording: wordingOf(inputs), rows }), ({ state: { codes } }) =>
      then(codes[codes.length - 1].id),
    );
  ask(
    "New code",
    "Add code",
    submit,
    rows.length > 0 &&
      h(
        "p",
        null,
        `It starts with the ${counted(rows.length, "answer")} that you chose, and the coder looks for more like them.`,
      ),
    rows.length > 0 && followLine(rows),
    field("Name", inputs.label),
    field("Description", inputs.description, "What belongs here, in a few plain words."),
    field("Keywords", inputs.keywords, "Words that mean this code, with commas between them."),
    checkWarning(),
  );
}

/**
 * @param {string[]} ids
 * @param {(id: string | undefined) => void} then
 */
export function merge(ids, then) {
  const name = line(codeOf(ids[0])?.label, { required: true });
  const before = new Set(ids);
  /** @param {Outcome} answer */
  const merged = (answer) => then(answer.state.codes.find((code) => before.has(code.id))?.id);
  ask(
    `Merge ${ids.length} codes`,
    "Merge",
    () => done(act("frame/merge", { ids, name: name.value }), merged),
    names(ids),
    field("Name of the merged code", name, "An answer with any of them gets this code."),
  );
}

/**
 * @param {string[]} ids
 * @param {() => void} [then]
 */
export function group(ids, then) {
  const name = line(codeOf(ids[0])?.net, { list: "nets-offered" });
  ask(
    "Group into a net",
    "Group",
    () => done(act("frame/group", { ids, name: name.value }), then),
    names(ids),
    field("Net", name, "A net counts the people with any of its codes, once each. Leave it empty to ungroup."),
    netList("nets-offered"),
  );
}

/**
 * @param {string} id
 * @param {(id: string | undefined) => void} then
 */
export function split(id, then) {
  const [code, list] = [codeOf(id), h(".parts")];
  if (!code) return;
  /** @type {WordingInputs[]} */
  const parts = [];
  const before = new Set(store.state.codes.map((each) => each.id));
  /** @type {(label?: string, keywords?: string) => void} */
  const addPart = (label, keywords) => {
    const part = { label: line(label, { required: parts.length < 2 }), keywords: line(keywords), description: line() };
    parts.push(part);
    list.append(
      h(
        ".part",
        null,
        field(`Part ${parts.length}`, part.label),
        field("Keywords", part.keywords),
        field("Description", part.description),
      ),
    );
  };
  addPart(code.label, code.keywords.join(", "));
  addPart();
  const submit = () => {
    const named = parts.filter((part) => part.label.value.trim());
    return done(act("frame/split", { id, parts: named.map(wordingOf) }), (answer) =>
      then(answer.state.codes.find((each) => !before.has(each.id))?.id),
    );
  };
  ask(
    `Split “${code.label}”`,
    "Split",
    submit,
    h("p", null, "Give each part its own keywords. Its answers are shared out afresh, also those that you coded."),
    list,
    button(".link", "Add another part", () => addPart()),
    checkWarning(),
  ).classList.add("wide");
}
