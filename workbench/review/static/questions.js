// An answer's question, and the identical answers that follow its codes.
import { counted, h } from "./dom.js";
import { load, post, store } from "./store.js";

/** @param {string} name */
export const questionLabel = (name) => store.state.survey.questions.find((each) => each.name === name)?.label ?? "";

/**
 * Empty in a survey of one question.
 * @param {string} name
 */
export const questionLine = (name) =>
  name && h("p.question", { dir: "auto", title: questionLabel(name) }, questionLabel(name));

/** @param {number} following */
export function followNote(following) {
  const within = store.state.survey.questions.length ? " to the same question" : "";
  return following ? `${counted(following, "identical answer")}${within} will follow.` : "";
}

/**
 * The same for several answers, which the server must count.
 * @param {number[]} rows
 */
export function followLine(rows) {
  const line = h("p.follow");
  load(post("following", { rows })).then((found) => {
    line.textContent = followNote(found?.following ?? 0);
  });
  return line;
}

/** The answer that a person is to code next. */
export function prompt() {
  const [question, text, follow] = [
    h("p.question", { dir: "auto" }),
    h("blockquote.prompt", { dir: "auto" }),
    h("p.follow"),
  ];
  /** @param {{ question: string, text: string, following: number }} answer */
  function show(answer) {
    question.textContent = questionLabel(answer.question);
    text.textContent = answer.text;
    text.scrollTop = 0;
    follow.textContent = followNote(answer.following);
  }
  return { parts: [h(".about-answer", null, question, follow), text], show };
}

/** @param {string | undefined} name */
export const knownQuestion = (name) => (name && questionLabel(name) ? name : "");

/**
 * @param {string | undefined} chosen
 * @param {(name: string) => void} choose
 */
export function questionMenu(chosen, choose) {
  const { questions } = store.state.survey;
  return (
    questions.length > 1 &&
    h(
      "select.questions",
      {
        "aria-label": "Question",
        "data-key": "question",
        on: { change: (event) => choose(event.currentTarget.value) },
      },
      [{ name: "", label: "Every question" }, ...questions].map(({ name, label }) =>
        h("option", { value: name, selected: name === chosen }, label),
      ),
    )
  );
}
