// The server holds all the work. This keeps the latest summary of it, and sends actions in order.
import { toast } from "./dom.js";
import { queryOf } from "./route.js";

/** @import { NamedAction, Outcome, paths, Refusal, State, Token } from "#server" */

/** @typedef {{ [Path in keyof paths as Path extends `/api/${infer Name}` ? Name : never]: paths[Path] }} Api */
/**
 * @template {keyof Api} Path
 * @template {"get" | "post"} Method
 * @typedef {Api[Path][Method] extends { responses: { 200: Json<infer Value> } } ? Value : never} Reply
 */
/**
 * @template {keyof Api} Path
 * @typedef {Api[Path]["post"] extends { requestBody: Json<infer Value> } ? Value : Record<string, never>} Body
 */
/**
 * @template Value
 * @typedef {{ content: { "application/json": Value } }} Json
 */
/**
 * @template {"get" | "post"} Method
 * @template [Value=unknown]
 * @typedef {{ [Path in keyof Api]: Api[Path][Method] extends { responses: { 200: Json<Value> } } ? Path : never }[keyof Api]} PathFor
 */
/** @typedef {PathFor<"post", Outcome>} ActionPath */
/**
 * @template {ActionPath} Path
 * @typedef {Omit<Body<Path>, "basis">} Content
 */

export const store = {
  /** @type {State | null} */
  latest: null,
  /** @type {"open" | "stopped" | "refused"} */
  link: "open",
  sending: 0,
  coder: sessionStorage.getItem("coder") ?? "", // who is coding in this tab
  refusal: "", // why the last action was not saved
  // For the screens, which are made only once the server has answered.
  get state() {
    if (!this.latest) throw new Error("The server has not answered yet.");
    return this.latest;
  },
};
/** @type {Set<() => void>} */
const listeners = new Set();
/** @type {Promise<unknown>} */
let sent = Promise.resolve();
/** @type {number | undefined} */
let pollTimer;

export const allSent = () => sent;
/** @param {() => void} listener */
export const onChange = (listener) => listeners.add(listener);
/** @param {string | undefined} id */
export const codeOf = (id) => store.state.codes.find((code) => code.id === id);
/** @param {string[]} ids */
export const codesOf = (ids) => ids.flatMap((id) => codeOf(id) ?? []);

function announce() {
  for (const listener of listeners) listener();
}

/** @param {string} name */
export function setCoder(name) {
  store.coder = name;
  sessionStorage.setItem("coder", name);
  announce();
}

// The token leaves the address bar at once. Storage is by port, so further tabs of this page find it.
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("launch")) return false;
  history.replaceState(null, "", "/");
  let token = given.get("token");
  if (!token) {
    const launched = await request("/launch", { key: given.get("launch") }).catch(() => null);
    token = /** @type {Token | null} */ (launched)?.token ?? null;
  }
  if (token) localStorage.setItem("token", token);
  return true;
}

/**
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<unknown>}
 */
async function request(path, body) {
  const token = localStorage.getItem("token") ?? "";
  const options = {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" },
  };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(path, options).catch(() => null);
  const link = !response ? "stopped" : response.status === 401 ? "refused" : "open";
  if (link !== store.link) {
    store.link = link;
    if (store.latest) store.latest.version = -1; // a new server counts from 0
    announce();
  }
  if (!response) throw new Error("The server has stopped, so that was not done.");
  /** @type {unknown} */
  const answer = await response.json().catch(() => ({ error: "Something went wrong. The terminal has the details." }));
  if (!response.ok) throw new Error(/** @type {Refusal} */ (answer).error);
  return answer;
}

/**
 * @template {PathFor<"get">} Path
 * @param {Path} path
 * @param {NonNullable<Api[Path]["get"]>["parameters"]["query"]} [query]
 */
export const get = (path, query) =>
  /** @type {Promise<Reply<Path, "get">>} */ (request(`/api/${path}${queryOf(query ?? {})}`));

/**
 * @template {PathFor<"post">} Path
 * @param {Path} path
 * @param {Body<Path>} body
 */
export const post = (path, body) => /** @type {Promise<Reply<Path, "post">>} */ (request(`/api/${path}`, body));

/**
 * Resolves to null, after telling the person why, if the request fails.
 * @template Value
 * @param {Promise<Value>} reply
 */
export const load = (reply) =>
  reply.catch((/** @type {Error} */ error) => {
    if (store.link === "open") toast(error.message, { fault: true });
    return null;
  });

/**
 * @template {ActionPath} Path
 * @param {Path} path
 * @param {Content<Path> | (() => Content<Path> | null)} body
 * @param {{ quiet?: boolean }} [options]
 * @returns {Promise<Reply<Path, "post"> | null>}
 */
export function act(path, body, { quiet = false } = {}) {
  store.sending += 1;
  announce();
  const outcome = sent.then(async () => {
    try {
      const content = typeof body === "function" ? body() : body;
      if (!content) return null;
      const answer = /** @type {Outcome} */ (
        await request(`/api/${path}`, { basis: store.state.basis, coder: store.coder, ...content })
      );
      take(answer.state);
      store.refusal = "";
      const action = answer.state.undo && { label: "Undo", click: () => undoThe(() => answer.state.undo) };
      if (answer.message && !quiet) toast(answer.message, { action: path === "undo" ? null : action });
      return answer;
    } catch (error) {
      store.refusal = /** @type {Error} */ (error).message;
      toast(store.refusal, { fault: true });
      return null;
    } finally {
      store.sending -= 1;
      announce();
      pollIn(100);
    }
  });
  sent = outcome;
  return /** @type {Promise<Reply<Path, "post"> | null>} */ (outcome);
}

export const undo = () => undoThe(() => store.state.undo);

/** @param {() => NamedAction | null} action */
async function undoThe(action) {
  const answer = await act("undo", action);
  if (answer) dispatchEvent(new CustomEvent("undone", { detail: answer.row }));
}

export async function redo() {
  if (await act("redo", () => store.state.redo)) dispatchEvent(new CustomEvent("undone", { detail: null }));
}

/** @param {State | null} state */
function take(state) {
  if (state && state.version > (store.latest?.version ?? -1)) store.latest = state;
}

export async function poll() {
  const state = await get("state", { version: store.latest?.version ?? -1 }).catch(() => null);
  take(state);
  if (state) announce();
  pollIn(store.link === "open" && (store.latest?.busy || store.latest?.publishing) ? 120 : 1000);
}

/** @param {number} milliseconds */
function pollIn(milliseconds) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, milliseconds);
}
