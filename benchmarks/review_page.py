"""Time the review page in Chromium, or draw its picture for the docs. All the data is synthetic.

python benchmarks/review_page.py times [--answers 5000 200000] [--keep DIR]
python benchmarks/review_page.py picture docs/pictures/review.png
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from generated_text import generated_survey
from playwright.sync_api import Page, sync_playwright

import surveytopics as st

_FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
_REPEATS, _TAUGHT = 7, 300
# The page's own clock runs from a real key press or click to the frame after the condition holds.
_WATCH = """(conditions) => { window.timed = new Promise((resolve) => {
  const began = () => {
    const start = performance.now();
    resolve(Promise.all(conditions.map((holds) => new Promise((done) => {
      const look = () => requestAnimationFrame(() => (holds() ? done(performance.now() - start) : look()));
      look();
    }))));
  };
  for (const type of ["keydown", "click"]) addEventListener(type, began, { once: true, capture: true });
}); }"""


@contextmanager
def opened(folder: Path, scale: int = 1) -> Iterator[Page]:
    command = [sys.executable, "-m", "surveytopics", "review", str(folder), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS.split())
            page = browser.new_page(viewport={"width": 1366, "height": 768}, device_scale_factor=scale)
            page.set_default_timeout(600_000)
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            page.evaluate("async () => { window.review = await import('/store.js'); }")
            settle(page)
            yield page
        finally:
            server.kill()


def settle(page: Page) -> None:
    while page.evaluate("async () => (await review.get('state')).busy"):
        page.wait_for_timeout(200)
    page.wait_for_timeout(600)  # the page ignores Enter until an answer can have been read


def timed(page: Page, act, watched: str, *, learns: bool) -> list[float]:
    """Milliseconds until the text of `watched` changes and, if it `learns`, until the shares follow too."""
    changed = f"((text) => () => document.querySelector({watched!r}).textContent !== text)"
    conditions = [f"{changed}(document.querySelector({watched!r}).textContent)"]
    if learns:
        conditions.append("((before) => () => review.store.state.learnt > before)(review.store.state.learnt)")
    page.evaluate(f"() => ({_WATCH})([{', '.join(conditions)}])")
    act()
    times = page.evaluate("() => window.timed")
    settle(page)
    return times


def report(name: str, trials: list[list[float]]) -> None:
    for what, times in zip(("shows", "learnt"), zip(*trials, strict=True), strict=False):
        print(f"  {name + ', ' + what:<34}{statistics.median(times):>9,.0f}{max(times):>9,.0f}", flush=True)


def time_page(page: Page, words: list[str], repeats: int) -> None:
    def enter() -> None:
        page.keyboard.press("Enter")

    for field, name, watched in (("Name", "rename", ".code.current"), ("Keywords", "edit keywords", "#toast")):
        trials = []
        for word in ["walrus", "oboe", "fjord", "quince", "gazebo", "yurt", "kumquat"][:repeats]:
            box = page.get_by_role("textbox", name=field, exact=True)
            box.fill(f"{box.input_value()}, {word}")
            page.evaluate("() => document.querySelector('#toast').replaceChildren()")
            trials.append(timed(page, enter, watched, learns=True))
        report(name, trials)

    page.get_by_role("link", name="Teach").click()
    page.locator(".task").wait_for()
    settle(page)
    report("teach an answer", [timed(page, enter, ".prompt", learns=True) for _ in range(repeats)])

    page.get_by_role("link", name="Answers", exact=True).click()
    page.locator(".answers").wait_for()
    turn = page.get_by_role("button", name="Next", exact=True)
    report("next page", [timed(page, turn.click, ".answers", learns=False) for _ in range(_REPEATS)])
    for by in ("Words", "Meaning"):
        page.get_by_role("button", name=by).click()
        trials = []
        for word in words:
            page.get_by_label("Search", exact=True).evaluate(
                "(box, text) => { box.value = text; box.focus(); }", word[:-1]
            )
            trials.append(timed(page, lambda word=word: page.keyboard.press(word[-1]), ".list", learns=False))
        report(f"search by {by.lower()}", trials)

    page.get_by_role("link", name="Check").click()
    page.get_by_role("button", name="Check 25").click()
    page.locator(".task").wait_for()
    settle(page)
    trials = [timed(page, lambda: page.keyboard.press("0"), ".progress", learns=False) for _ in range(_REPEATS)]
    report("check an answer", trials)


def times(sizes: list[int], root: Path) -> None:
    print("Milliseconds from the key or click: the median and the longest. A search includes the pause in typing.")
    for size in sizes:
        frame, fitted, folder = generated_survey(size), root / f"fit-{size}", root / f"review-{size}"
        if not fitted.exists():
            survey = st.Survey(frame, "text", "id", weight="weight", strata="stratum", psu="psu", synthetic=True)
            fit = st.MoU().fit(survey)
            taught = fit.answers().query("status == 'coded'").head(_TAUGHT)
            fit.taught(taught[["id"]].assign(code=taught["label"])).save(fitted, report=False)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(fitted, folder)
        words = frame["text"].head(5000).str.lower().str.findall("[a-z]{4,}").explode().value_counts().index
        print(f"{size:,} answers, of which {_TAUGHT} are taught")
        with opened(folder) as page:
            time_page(page, list(words[:_REPEATS]), _REPEATS if size <= 20_000 else 1)


def picture(path: Path, root: Path) -> None:
    """The synthetic survey's frame, after a few edits."""
    design = {"weight": "weight", "strata": "stratum", "psu": "psu", "population": "the adults of a synthetic town"}
    survey = st.Survey(st.synthetic_survey().frame, "text", "id", synthetic=True, **design)
    fit = st.MoU(8).fit(survey).with_wording("What most needs fixing in your town?")
    wordings = {
        "potholes": {"label": "Potholes and road repair", "net": "Getting around"},
        "traffic": {"label": "Traffic and speeding", "net": "Getting around", "description": "Jams and unsafe driving"},
        "buses": {"label": "Bus service", "net": "Getting around"},
        "internet": {"label": "Internet access", "net": "Utilities"},
        "water": {"label": "Drinking water", "net": "Utilities"},
        "parks": {"label": "Parks and playgrounds", "net": "Neighbourhood"},
        "litter": {"label": "Litter and trash pickup", "net": "Neighbourhood"},
        "noise": {"label": "Noise", "net": "Neighbourhood"},
    }
    with opened(fit.save(root / "picture", report=False), scale=2) as page:
        for word, wording in wordings.items():
            edit = {"id": fit.codebook.entries[fit.codebook.position(word)].id, "wording": wording}
            page.evaluate("(edit) => review.act('frame/reword', edit, { quiet: true })", edit)
        page.set_viewport_size({"width": 1200, "height": 640})
        page.get_by_role("link", name="Traffic and speeding").click()
        settle(page)
        page.mouse.move(0, 0)
        page.evaluate("() => document.activeElement.blur()")
        page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    timing = commands.add_parser("times")
    timing.add_argument("--answers", type=int, nargs="+", default=[5000, 200_000])
    timing.add_argument("--keep", type=Path, help="A folder in which to keep the fits for the next run.")
    commands.add_parser("picture").add_argument("path", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.command == "picture":
            picture(arguments.path, Path(temporary))
        else:
            times(arguments.answers, arguments.keep or Path(temporary))


if __name__ == "__main__":
    main()
