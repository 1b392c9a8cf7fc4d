// The server holds all the work. This keeps the latest summary of it, and sends actions in order.
import { toast } from "./dom.js";

export const store = { state: null, link: "open", sending: 0 };
const listeners = new Set();
let sent = Promise.resolve();
let pollTimer;

export const allSent = () => sent;
export const onChange = (listener) => listeners.add(listener);
export const codeOf = (id) => store.state.codes.find((code) => code.id === id);
const announce = () => listeners.forEach((listener) => listener());

// The token leaves the address bar at once. Storage is by port, so further tabs of this page find it.
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("launch")) return false;
  history.replaceState(null, "", "/");
  let token = given.get("token");
  if (!token) token = (await request("/launch", { key: given.get("launch") }).catch(() => null))?.token;
  if (token) localStorage.setItem("token", token);
  return true;
}

export async function request(path, body) {
  const token = localStorage.getItem("token") ?? "";
  const options = {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" },
  };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(path, options).catch(() => null);
  const link = !response ? "stopped" : response.status === 401 ? "refused" : "open";
  if (link !== store.link) {
    store.link = link;
    if (store.state) store.state.version = -1; // a new server counts from 0
    announce();
  }
  if (!response) throw new Error("The server has stopped, so that was not done.");
  const answer = await response.json().catch(() => ({ error: "Something went wrong. The terminal has the details." }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Resolves to null, after telling the person why, if the request fails.
export const load = (path, body) =>
  request(`/api/${path}`, body).catch((error) => {
    if (store.link === "open") toast(error.message, { fault: true });
    return null;
  });

export function act(path, body = {}, { quiet = false } = {}) {
  store.sending += 1;
  announce();
  sent = sent.then(async () => {
    try {
      const content = typeof body === "function" ? body() : body;
      if (!content) return null;
      const answer = await request(`/api/${path}`, { basis: store.state.basis, ...content });
      take(answer.state);
      const action = answer.state.undo && { label: "Undo", click: () => undoThe(() => answer.state.undo) };
      if (answer.message && !quiet) toast(answer.message, { action: path === "undo" ? null : action });
      return answer;
    } catch (error) {
      toast(error.message, { fault: true });
      return null;
    } finally {
      store.sending -= 1;
      announce();
      pollIn(100);
    }
  });
  return sent;
}

export const undo = () => undoThe(() => store.state.undo);

async function undoThe(action) {
  const answer = await act("undo", action);
  if (answer) dispatchEvent(new CustomEvent("undone", { detail: answer.row }));
}

export async function redo() {
  if (await act("redo", () => store.state.redo)) dispatchEvent(new CustomEvent("undone", { detail: null }));
}

function take(state) {
  if (state && state.version > (store.state?.version ?? -1)) store.state = state;
}

export async function poll() {
  const state = await request(`/api/state?version=${store.state?.version ?? -1}`).catch(() => null);
  take(state);
  if (state) announce();
  pollIn(store.link === "open" && (store.state?.busy || store.state?.publishing) ? 120 : 1000);
}

function pollIn(milliseconds) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, milliseconds);
}
