// The small dialogs that change the frame. Those with a preview are in new-code.js and split.js.
import { ask, button, field, h } from "./dom.js";
import { netsOf } from "./shares.js";
import { act, codeOf, codesOf, store } from "./store.js";

/** @import { FrameCode } from "#server" */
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

/**
 * @param {string[]} ids
 * @param {(id: string | undefined) => void} then
 */
export function merge(ids, then) {
  const parts = codesOf(ids);
  const others = store.state.codes.filter((code) => !ids.includes(code.id));
  const nets = netsOf(parts).filter((net) => netsOf(others).includes(net));
  const isShared = parts.every((code) => code.net === nets[0]);
  const name = line(parts[0]?.label, { required: true });
  const net = h(
    "select",
    null,
    h("option", { value: "" }, `None: ${nets.map((each) => `“${each}”`).join(" and ")} will lose these codes' answers`),
    nets.map((value) =>
      h("option", { value, selected: isShared }, isShared ? value : `${value}: it will gain the other codes' answers`),
    ),
  );
  ask(
    {
      title: `Merge ${ids.length} codes`,
      confirm: "Merge",
      submit: () => act("frame/merge", { ids, name: name.value, net: net.value }),
      after: ({ state }) => then(state.codes.find((code) => !others.some(({ id }) => id === code.id))?.id),
    },
    names(ids),
    field("Name of the merged code", name, "An answer with any of them gets this code."),
    nets.length > 0 && field("Net", net),
  );
}

/**
 * @param {string[]} ids
 * @param {() => void} [then]
 */
export function group(ids, then) {
  const name = line(codeOf(ids[0])?.net, { list: "nets-offered" });
  const submit = () => act("frame/group", { ids, name: name.value });
  ask(
    { title: "Group into a net", confirm: "Group", submit, after: then },
    names(ids),
    field("Net", name, "A net counts the people with any of its codes, once each. Leave it empty to ungroup."),
    netList("nets-offered"),
  );
}

/**
 * A code that was split or merged still decides which answers its heirs hold.
 * @param {FrameCode} code
 */
export function editWhole(code) {
  const [description, keywords] = [line(code.description), line(code.keywords.join(", "))];
  const wording = () => ({ description: description.value, keywords: keywords.value });
  ask(
    {
      title: `“${code.label}”`,
      confirm: "Save",
      submit: () => act("frame/reword", { id: code.id, wording: wording() }),
    },
    h("p", null, `It stands in no table, but other codes take their answers from it. ${code.rule}`),
    field("Description", description, code.description_use),
    code.keywords_use && field("Keywords", keywords, code.keywords_use),
    wholeLinks(code),
  );
}

/** @param {FrameCode} code */
export const wholeLinks = (code) =>
  store.state.uncounted
    .filter((whole) => code.wholes.includes(whole.id))
    .map((whole) =>
      button(".link", `Edit “${whole.label}”`, () => {
        document.querySelector("dialog")?.close();
        editWhole(whole);
      }),
    );
