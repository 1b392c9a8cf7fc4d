// Mistakes that the page's type check must catch. Never run: `make lint` fails if one of them passes for right.
import { h } from "../../workbench/review/static/dom.js";
import { act, get, load, post, store } from "../../workbench/review/static/store.js";

// @ts-expect-error a misspelt field of the state
store.state.tables.shares.codes.water.uper;
// @ts-expect-error a field that may be null
store.state.check.open.done;
// @ts-expect-error a misspelt field of a reply
(await load(get("teach")))?.answer?.likliest;
// @ts-expect-error a field of another action's reply
(await act("redo", { number: 1 }))?.row;
// @ts-expect-error a misspelt path
get("theme");
// @ts-expect-error a misspelt parameter
get("check", { rows: 1 });
// @ts-expect-error a misspelt field of a request
post("search", { qeury: "water" });
// @ts-expect-error a missing field of an action
act("frame/drop", {});
// @ts-expect-error a misspelt property of an element
h("input.find", { placehodler: "" });
