// Writing the results folder and the report.
import { aimedMargin } from "./check.js";
import { button, counted, h, number, redraw, toast, waiting } from "./dom.js";
import { address } from "./route.js";
import { allSent, get, load, poll, post, store } from "./store.js";

/** @import { ChecksNeeded, Publication } from "#server" */
/** @import { Screen } from "./route.js" */

/** @returns {Screen} */
export function publishScreen() {
  /** @type {Publication | null} */
  let publication = null;
  /** @type {ChecksNeeded | null} */
  let needed = null;
  let [seen, asking] = ["", false];
  const body = h(".column.narrow");
  const element = h(".page", null, body);

  async function publish() {
    asking = true;
    update();
    await allSent();
    const done = await load(post("publish", {})); // not through `act`, or further actions would wait for it
    await poll();
    asking = false;
    seen = "";
    update();
    if (done) toast("Published.");
  }

  function standing() {
    const { codes, taught, partly_taught, check, team, tables, survey } = store.state;
    const sources = Object.values(tables.shares.codes).map((row) => row.coded_by);
    const byPeople = sources.every((source) => source === "people");
    /** @type {(good: boolean, screen: string, title: string, text: string) => HTMLElement} */
    const line = (good, screen, title, text) =>
      h(
        "li",
        { marks: { good } },
        h("span.mark", null, good ? "✓" : "!"),
        h("div", null, h("a", { href: address(screen) }, title), h("p.hint", null, text)),
      );
    const unchecked = codes
      .filter((code) => check.uncovered.includes(code.id))
      .map((code) => `“${code.label}”`)
      .join(", ");
    let checking = line(
      false,
      "check",
      "Not checked",
      "The shares are the machine's, and their intervals leave out its errors.",
    );
    if (byPeople) checking = line(true, "check", "No check is needed", "People have coded every answer.");
    else if (check.rounds && survey.columns > 1 && sources.every((source) => source === "machine"))
      checking = line(
        false,
        "check",
        `${counted(check.checked, "answer")} checked`,
        "The check does not cover every question, so it does not correct these shares. A further round will.",
      );
    else if (unchecked)
      checking = line(
        false,
        "check",
        `${counted(check.checked, "answer")} checked, under an earlier frame`,
        `The shares of ${unchecked} are not corrected.`,
      );
    else if (check.rounds) {
      const isEnough = needed !== null && needed.widest <= aimedMargin() / 50;
      const reach =
        needed &&
        ` Their intervals reach ±${(50 * needed.widest).toFixed(1)} points, and you aim for ±${aimedMargin()}.`;
      checking = line(
        isEnough,
        "check",
        `${counted(check.checked, "answer")} checked${needed && !isEnough ? ", too few for your aim" : ""}`,
        `The shares of mentions are corrected for the machine's errors.${reach ?? ""}${needed?.more ? ` That takes about ${number(needed.more)} more checks.` : ""}`,
      );
    }
    return h(
      "ul.standing-list",
      null,
      line(true, "frame", counted(codes.length, "code"), `${counted(tables.uncoded, "answer")} with no code.`),
      line(
        taught > 0,
        "teach",
        taught ? `${counted(taught, "answer")} taught` : "Not taught",
        (taught
          ? "Those codes stand, and the coder has learnt from them."
          : "The coder follows the frame and any check.") +
          (partly_taught ? ` Your edits decide single codes of ${counted(partly_taught, "further answer")}.` : ""),
      ),
      checking,
      !byPeople &&
        tables.main_corrected === false &&
        line(
          false,
          "check",
          "Main topics are not corrected",
          "A check corrects them only if it covers every code and gives no answer two. So topics.csv, estimates.csv, groups.csv and figures/shares.png show the machine's shares. Quote mentions.csv and figures/mentions.png.",
        ),
      team.unsettled > 0 &&
        line(
          false,
          "team",
          `${counted(team.unsettled, "disagreement")} not settled`,
          "Each person's codes count for an equal part of those answers.",
        ),
      check.open &&
        line(
          false,
          "check",
          `A round is unfinished, at ${check.open.done} of ${check.open.size}`,
          "It is kept for you, and left out of the results until it is complete.",
        ),
    );
  }

  function draw() {
    const { published, publishing } = store.state;
    const writing = asking || Boolean(publishing);
    const recipe = publication ? publication.command || publication.python : "";
    const copy = () => navigator.clipboard.writeText(recipe).then(() => toast("Copied."));
    return [
      h(
        "section.card.padded",
        null,
        h("h2", null, published ? "The results are up to date" : "Publish your work"),
        h(
          "p.hint",
          null,
          published
            ? "The tables, figures and report follow your work. They are in "
            : "This writes the tables, figures and report, in place of those in ",
          h("code", null, publication?.folder),
        ),
        standing(),
        h(
          ".buttons",
          null,
          writing && waiting(`Publishing: ${publishing || "starting"}`),
          h("span.gap"),
          publication?.report &&
            !writing &&
            h(
              "a.button.large",
              {
                href: publication.address,
                target: "_blank",
                rel: "noopener noreferrer",
                marks: { primary: published },
                "data-key": "report",
              },
              published ? "Open the report" : "Open the last report",
            ),
          !published && button(".primary.large", "Publish", publish, { disabled: writing, "data-key": "publish" }),
        ),
      ),
      published &&
        recipe &&
        h(
          "section.card.padded",
          null,
          h(
            ".title-row",
            null,
            h("h3", null, "The same numbers without this page"),
            h("span.gap"),
            button("", "Copy", copy),
          ),
          h(
            "p.hint",
            null,
            publication?.command
              ? "Run this where you ran the first fit."
              : "The files that it names are in the results folder, under review/.",
          ),
          h("pre", null, recipe),
        ),
    ];
  }

  function update() {
    const { state } = store;
    redraw(body, [state.version, publication, needed, asking], draw);
    const now = JSON.stringify([state.published, state.basis, state.learnt, state.publishing === ""]);
    if (now === seen) return;
    seen = now;
    needed = null;
    if (Object.values(state.tables.checked?.codes ?? {}).some((row) => row.coded_by === "corrected"))
      load(get("checks-needed", { width: aimedMargin() / 50 })).then((found) => {
        if (now === seen) needed = found;
        update();
      });
    load(get("publication")).then((found) => {
      publication = found ?? publication;
      update();
    });
  }
  return { element, update };
}
