// The dialogs that change the frame.
import { ask, button, counted, field, h } from "./dom.js";
import { netsOf } from "./shares.js";
import { act, codeOf, store } from "./store.js";

export const line = (value = "", properties) =>
  h("input", { type: "text", value, dir: "auto", autocomplete: "off", ...properties });
export const netList = (id) =>
  h(
    "datalist",
    { id },
    netsOf(store.state.codes).map((net) => h("option", { value: net })),
  );
const names = (ids) =>
  h(
    "p.chips",
    null,
    ids.map((id) => h("span.chip", null, h("span", { dir: "auto" }, codeOf(id).label))),
  );
const checkWarning = () =>
  store.state.check.rounds > 0 &&
  h("p.caution", null, "Your check will not correct a new code until you check further rounds.");

// Runs `then` with the answer, if the action succeeds.
async function done(answer, then) {
  if (await answer) then?.(await answer);
  return answer;
}

export function newCode({ label = "", keywords = "", description = "", rows = [] } = {}, then) {
  const inputs = { label: line(label, { required: true }), description: line(description), keywords: line(keywords) };
  const submit = () => {
    const wording = Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value]));
    return done(act("frame/add", { wording, rows }), (answer) => then?.(answer.state.codes.at(-1).id));
  };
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
    field("Name", inputs.label),
    field("Description", inputs.description, "What belongs here, in a few plain words."),
    field("Keywords", inputs.keywords, "Words that mean this code, with commas between them."),
    checkWarning(),
  );
}

export function merge(ids, then) {
  const name = line(codeOf(ids[0]).label, { required: true });
  const before = new Set(ids);
  const merged = (answer) => then(answer.state.codes.find((code) => before.has(code.id))?.id);
  ask(
    `Merge ${ids.length} codes`,
    "Merge",
    () => done(act("frame/merge", { ids, name: name.value }), merged),
    names(ids),
    field("Name of the merged code", name, "An answer with any of them gets this code."),
  );
}

export function group(ids, then) {
  const name = line(codeOf(ids[0]).net, { list: "nets-offered" });
  ask(
    "Group into a net",
    "Group",
    () => done(act("frame/group", { ids, name: name.value }), then),
    names(ids),
    field("Net", name, "A net counts the people with any of its codes, once each. Leave it empty to ungroup."),
    netList("nets-offered"),
  );
}

export function split(id, then) {
  const [code, parts, list] = [codeOf(id), [], h(".parts")];
  const before = new Set(store.state.codes.map((each) => each.id));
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
    const wordings = named.map((part) =>
      Object.fromEntries(Object.entries(part).map(([name, input]) => [name, input.value])),
    );
    return done(act("frame/split", { id, parts: wordings }), (answer) =>
      then(answer.state.codes.find((each) => !before.has(each.id)).id),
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
