"""The page in Chromium. An error in the page, or a request to any other address, fails a test."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*FLAGS.split(), "--disable-sync"])


@pytest.fixture
def browser(chromium):
    context, faults, asked = chromium.new_context(viewport={"width": 1366, "height": 700}), [], []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
    context.on("request", lambda request: asked.append(f"{request.url} {request.headers.get('referer', '')}"))
    yield context
    context.close()
    assert not faults
    assert all(re.fullmatch(r"http://127\.0\.0\.1:\d+/\S* ", each) and "token" not in each for each in asked)


def opened(browser, address):
    tab = browser.new_page()
    tab.goto(address)
    return tab


def rename(tab, label):
    tab.get_by_label("Name", exact=True).fill(label)
    tab.keyboard.press("Enter")
    expect(tab.locator(".code.current .name")).to_have_text(label)


def read(tab):
    """Enter and 0 are ignored until an answer can have been read."""
    tab.wait_for_timeout(500)


def test_the_loop_from_frame_to_report(serve, browser):
    tab = opened(browser, (served := serve()).address)
    rename(tab, "Tap water")
    tab.keyboard.type("jj")
    for key in ("k", "ArrowRight", "j", "q"):
        tab.keyboard.press(key)
        expect(tab.locator(".answers[inert]")).to_have_count(0)
    quoted = tab.locator(".answers li", has_text="Quoted in the report").locator(".text").text_content()
    assert quoted == served.search(code=served.ids()[0])[1]["text"]
    for box in tab.locator(".code input").all()[1:3]:
        box.check()
    tab.get_by_role("button", name="Merge").click()
    tab.keyboard.type("Roads\n")
    expect(tab.locator(".pane-head h2")).to_have_text("5 codes")

    tab.keyboard.press("a")
    tab.keyboard.type("bus")
    tab.get_by_role("button", name="New code from this search").click()
    tab.keyboard.type("Transit\n")
    expect(tab.locator(".code.current .name")).to_have_text("Transit")
    expect(tab.locator(".answers li").first).to_contain_text("Transit")

    tab.keyboard.press("t")
    expect(tab.locator(".task")).to_be_visible()
    first = tab.locator(".prompt").text_content()
    read(tab)
    tab.keyboard.type("0")
    expect(tab.locator(".prompt")).not_to_have_text(first)
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".prompt")).to_have_text(first)
    expect(tab.locator(".big")).to_have_text("1 answer taught")  # going back undoes nothing
    tab.keyboard.type("transi\n\n")
    expect(tab.locator(".prompt")).not_to_have_text(first)  # keys are ignored until the next answer shows
    assert [(a["text"], a["codes"]) for a in served.search(coder="person")] == [(first, ["transit"])]

    tab.keyboard.press("Escape")
    tab.keyboard.press("c")
    tab.get_by_role("button", name="Check 25 answers").press("Enter")
    expect(tab.locator(".progress")).to_contain_text("1 of 25")
    assert not tab.locator(".picker [aria-pressed=true], .suggestions *").count()
    tab.keyboard.press("Enter")  # saves nothing, since nothing is chosen
    assert served.get("state")["check"]["open"]["done"] == 0
    tab.keyboard.type("1\n")
    expect(tab.locator(".progress")).not_to_contain_text("· 1 of 25")
    served.check()
    expect(tab.locator(".pause h2")).to_have_text("25 answers checked")
    expect(tab.locator(".results tbody tr")).to_have_count(6)

    tab.get_by_role("link", name="Publish").click()
    expect(tab.locator(".standing-list li:not(.good)").first).to_contain_text("25 answers checked, too few")
    tab.get_by_role("button", name="Publish").click()
    with browser.expect_page() as popup:
        tab.get_by_role("link", name="Open the report").click()
    expect(popup.value.locator("#finding")).to_contain_text("Tap water")
    expect(popup.value.locator("#topics tr", has_text="The researcher chose").locator("q").first).to_have_text(quoted)
    tab.get_by_role("link", name="Frame").click()
    for row in pd.read_csv("results/mentions.csv").itertuples():
        expect(tab.locator(".code", has=tab.get_by_title(row.label, exact=True))).to_contain_text(f"{row.share:.1%}")


def test_a_split_and_a_new_code_store_their_previews(serve, browser):
    tab = opened(browser, (served := serve()).address)
    whole = set(served.get("search", {"code": served.ids()[0]})["rows"])
    expect(tab.locator(".answers li").first).to_be_visible()
    tab.keyboard.press("s")
    expect(tab.get_by_label("Part 1", exact=True)).to_be_focused()
    tab.keyboard.type("Sooner")
    tab.keyboard.press("Tab")
    tab.keyboard.type("the")
    tab.keyboard.press("Tab")
    expect(tab.get_by_label("Part 2", exact=True)).to_be_focused()
    some, rest = tab.locator(".held").all()
    expect(some.locator(".shown").first).to_contain_text("the", ignore_case=True)
    expect(tab.locator(".parts")).to_have_attribute("aria-busy", "false")
    rest.get_by_role("button", name="Sooner").first.click()
    expect(some.get_by_text("You placed 1 answer")).to_be_visible()
    removed = rest.locator(".shown .text").first.text_content()
    rest.get_by_role("button", name="Remove").nth(1).click()
    expect(rest.get_by_text("You removed 1 answer")).to_be_visible()
    tab.keyboard.press("Control+z")
    expect(rest.get_by_text("You removed")).to_have_count(0)
    expect(tab.get_by_label("Keywords of part 1")).to_have_value("the")
    rest.get_by_role("button", name="Remove").first.click()
    rest.get_by_role("button", name="are right").click()
    expect(rest.get_by_text(re.compile(r"You placed \d+ answers"))).to_be_visible()
    tab.keyboard.press("Escape")  # would lose them
    expect(tab.get_by_role("button", name="Discard my changes")).to_be_visible()
    expect(tab.locator(".parts")).to_have_attribute("aria-busy", "false")
    counts = tab.locator(".held-head strong").all_text_contents()
    tab.get_by_role("dialog").get_by_role("button", name="Split").click()
    expect(tab.locator(".code.current .name")).to_have_text("Sooner")
    served.settled()
    parts = [served.get("search", {"code": id}) for id in served.ids()[:2]]
    assert [f"{part['people']} answers" for part in parts] == counts
    (lost,) = served.get("answers", {"rows": list(whole.difference(parts[0]["rows"], parts[1]["rows"]))})
    assert removed.startswith(lost["text"])
    assert sorted([*parts[0]["rows"], *parts[1]["rows"], lost["row"]]) == sorted(whole)
    assert len(served.search(code=served.ids()[1], coder="person")) > 5
    assert served.get("state")["taught"] == 0 < served.get("state")["partly_taught"]

    tab.keyboard.press("n")
    tab.keyboard.type("Trees")
    tab.get_by_role("dialog").get_by_role("textbox", name="Keywords").fill("tree")
    found = served.get("search", {"query": "tree"})
    expect(tab.locator(".held-head strong")).to_have_text(f"{found['people']} answers")
    tab.locator(".held input").first.click()
    expect(tab.locator(".held-head").last).to_have_text("Alike, but left out")
    tab.get_by_role("button", name="Add code").click()
    expect(tab.locator(".code.current .name")).to_have_text("Trees")
    served.settled()
    assert served.get("search", {"code": "trees"})["rows"] == found["rows"][1:]


def test_no_key_or_click_loses_work(serve, browser):
    tab = opened(browser, (served := serve()).address)
    tab.get_by_role("button", name="Drop").dblclick(delay=60)
    expect(tab.locator(".pane-head h2")).to_have_text("5 codes")
    tab.get_by_label("Name", exact=True).fill("other")
    tab.keyboard.press("Enter")
    expect(tab.locator("#status")).to_have_text("Not saved")
    expect(tab.locator(".refused")).to_contain_text("Choose another name")
    assert len(served.ids()) == 5

    tab.keyboard.press("a")
    tab.locator(".answers input").first.check()
    tab.get_by_role("button", name="Next").click()
    expect(tab.locator(".pager")).to_contain_text("Page 2")
    expect(tab.locator(".list-head strong")).to_have_text("1 selected")
    tab.locator(".answers li").first.press("Enter")
    served.act("code", row=(row := served.search(page=2)[0]["row"]), codes=served.ids()[-1:])
    read(tab)
    tab.keyboard.press("0")
    expect(tab.locator("dialog .caution")).to_contain_text("Another tab has coded this")
    assert served.get("answers", {"rows": [row]})[0]["codes"] == served.ids()[-1:]

    tab.get_by_role("button", name="Cancel").click()
    tab.get_by_role("link", name="Teach").click()
    expect(tab.locator(".task")).to_be_visible()
    first = tab.locator(".prompt").text_content()
    tab.keyboard.type("zebras\n")
    expect(tab.get_by_role("dialog").get_by_label("Name")).to_have_value("zebras")
    tab.keyboard.press("Enter")
    expect(tab.locator(".chosen")).to_contain_text("zebras")
    tab.keyboard.type("ze")
    expect(tab.get_by_label("Find a code")).to_have_value("ze")
    tab.keyboard.press("Escape")
    read(tab)
    # The second Enter comes in the instant that the next answer shows.
    tab.evaluate("""() => new MutationObserver((_, watch) => { watch.disconnect();
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    }).observe(document.querySelector(".prompt"), { childList: true })""")
    tab.keyboard.press("Enter")
    expect(tab.locator(".prompt")).not_to_have_text(first)
    second = tab.locator(".prompt").text_content()
    for key, text in (("ArrowLeft", first), ("ArrowRight", second)):
        tab.keyboard.press(key)
        expect(tab.locator(".prompt")).to_have_text(text)
    assert served.get("state")["taught"] == 2

    served.check()
    served.undo()
    tab.get_by_role("link", name="Check").click()
    expect(tab.locator(".progress")).to_contain_text("Blind")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".progress")).to_contain_text("Revising")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator(".progress")).to_contain_text("Blind")
    tab.keyboard.type("1\n")
    expect(tab.locator(".pause h2")).to_be_focused()
    tab.keyboard.press("Enter")
    assert served.settled()["check"]["open"] is None


@pytest.mark.long
def test_tones_are_given_kept_and_published(serve, browser, run):
    run(f"{run.fit} --topics 6 --no-embeddings --tone --out results")
    tab = opened(browser, (served := serve()).address)
    rename(tab, "Roads, lanes (bad)")
    expect(tab.locator(".sides")).to_contain_text("complain of it")
    tab.keyboard.press("t")
    expect(tab.locator(".task")).to_be_visible()
    first = tab.locator(".prompt").text_content()
    for _ in range(3):
        tab.keyboard.press("Backspace")
    tab.keyboard.type("roads\n*\n")
    expect(tab.locator(".prompt")).not_to_have_text(first)
    served.act("draw")
    tab.get_by_role("link", name="Check").click()
    expect(tab.locator(".progress")).to_contain_text("Blind · 1 of")
    tab.keyboard.type("1\n")  # saves nothing, since the code has no tone
    expect(tab.get_by_role("button", name="Save")).to_be_disabled()
    tab.keyboard.type("+\n")
    expect(tab.locator(".progress")).not_to_contain_text("· 1 of")
    roads = served.ids()[0]
    while answer := served.get("check")["answer"]:
        served.act("check", row=answer["row"], codes=[roads], tones={roads: "positive"})
    praise = served.settled()["tables"]["sides"]
    assert "corrected" in praise["note"] and praise["praise"]["codes"][roads]["share"] > 0.7
    served.act("publish")
    run(served.get("publication")["command"] + " --out again")
    assert Path("again/tones.csv").read_text() == Path("results/tones.csv").read_text()
    again = serve("again")
    again.act("frame/group", ids=[roads], name="Streets")
    assert again.settled()["tables"]["sides"]["praise"]["codes"] == praise["praise"]["codes"]
    assert [answer["text"] for answer in again.search(code=roads, tone="mixed", coder="person")] == [first]


@pytest.mark.long
def test_reload_back_two_tabs_and_hostile_text(serve, browser, hostile):
    tab = opened(browser, (served := serve()).address)
    rename(tab, hostile)
    assert "token" not in tab.url
    tab.get_by_role("link", name="Answers", exact=True).click()
    tab.get_by_label("Search", exact=True).fill("onerror")
    expect(tab.locator(".answers .text")).to_have_text([f"water {hostile}"])
    tab.get_by_label("Select this page").check()
    tab.get_by_role("button", name="Add code").click()
    tab.keyboard.type("2\n")
    expect(tab.locator(".answers .chip.own")).to_have_count(1)
    tab.reload()
    expect(tab.locator(".answers .chip.own")).to_have_count(1)
    expect(tab.get_by_label("Search", exact=True)).to_have_value("onerror")

    second = opened(browser, tab.url)
    second.get_by_role("button", name="Undo").click()
    expect(tab.locator(".answers .chip.own")).to_have_count(0)
    tab.go_back()
    tab.go_back()
    expect(tab.get_by_label("Name", exact=True)).to_have_value(hostile)
    tab.get_by_label("Description").fill("typed, and never left")
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.reload()
    expect(tab.get_by_label("Description")).to_have_value("typed, and never left")
    tab.set_viewport_size({"width": 820, "height": 1100})
    for screen, sign in {"frame": ".answers li", "teach": ".option", "check": ".pause h2", "publish": "code"}.items():
        tab.goto(f"{served.address.split('#')[0]}#/{screen}")
        expect(tab.locator(sign).first).to_be_visible()
        facts = "[window.ran, document.images.length, document.scripts.length, document.documentElement.scrollWidth]"
        assert tab.evaluate(facts) == [None, 1, 1, 820]


@contextmanager
def server_process():
    command = [sys.executable, "-m", "surveytopics", "review", "results", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process, re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.kill()


@pytest.mark.long
def test_a_killed_server_loses_nothing_and_a_stranger_sees_nothing(serve, browser):
    with server_process() as (process, address):
        tab = opened(browser, address.split("#")[0])
        expect(tab.get_by_role("alert")).to_contain_text("needs the whole address")
        expect(tab.locator("#screen")).to_be_empty()
        tab.goto(address)
        rename(tab, "Kept")
        process.kill()
        assert address.split("=")[1] not in process.stdout.read()
    tab.get_by_role("button", name="Drop").click()
    expect(tab.locator("#toast")).to_contain_text("not done")
    expect(tab.get_by_role("alert")).to_contain_text("The server has stopped")
    tab.goto(serve().address)
    expect(tab.locator(".code.current .name")).to_have_text("Kept")
    tab.keyboard.press("Control+z")
    expect(tab.locator(".code.current .name")).not_to_have_text("Kept")


def test_a_key_just_after_a_dialog_has_closed_is_not_lost(serve, browser):
    tab = opened(browser, serve().address)
    for box in tab.locator(".code input").all()[:2]:
        box.check()
    tab.get_by_role("button", name="Merge").click()
    tab.evaluate("""() => new MutationObserver(() => {
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
    }).observe(document.querySelector("dialog"), { attributeFilter: ["open"] })""")
    tab.keyboard.press("Enter")
    expect(tab.get_by_label("Search", exact=True)).to_be_visible(timeout=10_000)


@pytest.mark.long
def test_every_answer_shows_its_question_and_how_many_follow(serve, browser, two_questions):
    tab = opened(browser, (served := serve()).address)
    expect(tab.locator("#about")).to_contain_text("to 2 questions")
    tab.keyboard.press("a")
    tab.keyboard.type("more benches\n")
    expect(tab.locator(".answers li", has_text="more benches").first).to_be_focused()
    expect(tab.locator(".answers .question")).to_have_text(["second", "first"])
    tab.get_by_label("Question").press("End")
    expect(tab.locator(".answers .question")).to_have_text(["second"])
    tab.locator(".answers li").press("Enter")
    expect(tab.locator("dialog .follow")).to_have_text("6 identical answers to the same question will follow.")
    read(tab)
    tab.keyboard.type("0")
    expect(tab.locator(".answers li")).to_contain_text("Coded by a person")
    assert [(answer["question"], answer["codes"]) for answer in served.search(coder="person")] == [("second", [])]
    tab.keyboard.press("t")
    expect(tab.locator(".task .question")).to_have_text(re.compile("first|second"))
    tab.keyboard.press("Escape")
    tab.keyboard.press("c")
    tab.get_by_role("button", name="25 answers").press("Enter")
    expect(tab.locator(".progress")).to_contain_text("Blind")
    expect(tab.locator(".task .question")).to_have_text(served.get("check")["answer"]["question"])


@pytest.mark.long
def test_a_second_person_codes_blind_and_the_two_settle(serve, browser):
    served = serve()
    served.check()
    ann = opened(browser, served.address)
    ann.get_by_role("button", name="Your name").click()
    ann.keyboard.type("Ann <b>")
    ann.get_by_label("I coded the").check()
    ann.keyboard.press("Enter")
    ann.get_by_role("link", name="Team").click()

    bo = opened(browser, served.address)
    bo.get_by_role("link", name="Team").click()
    bo.get_by_role("button", name="Code the check as a further person").click()
    bo.keyboard.type("Bo\n")
    for _ in range(3):
        expect(bo.locator(".progress")).to_contain_text("Blind")
        expect(bo.locator(".chip")).to_have_count(0)
        progress = bo.locator(".progress").inner_text()
        bo.keyboard.type("123456\n")
        expect(bo.locator(".progress")).not_to_have_text(progress, use_inner_text=True)
    bo.keyboard.press("ArrowLeft")
    expect(bo.locator(".chosen .chip")).to_have_count(6)
    for key in ("Escape", "a", "Control+z"):
        bo.keyboard.press(key)
    bo.goto(bo.url.replace("#/team", "#/answers"))
    bo.reload()
    expect(bo.get_by_role("heading", name="You are coding blind")).to_be_visible()
    expect(bo.get_by_role("link")).to_have_count(0)
    expect(ann.locator(".turns")).to_contain_text("Bo is coding the check")
    bo.get_by_role("button", name="Stop and compare").click()

    expect(ann.locator(".opinions .name")).to_have_text(["Ann <b>", "Bo"])
    size = served.settled()["team"]["unsettled"]
    expect(ann.locator(".progress")).to_contain_text(f"{size} of {size} left")
    for left in range(size - 1, 0, -1):
        ann.keyboard.type("1\n")
        expect(ann.locator(".progress")).to_contain_text(f"{left} of {size} left")
    ann.get_by_role("button", name="Settle on the codes of Bo").click()
    expect(ann.get_by_role("heading", name=f"{size} disagreements settled")).to_be_visible()
    ann.keyboard.press("ArrowLeft")
    expect(ann.locator(".chosen .chip")).to_have_count(6)
    expect(bo.locator(".disagreements .badge")).to_have_count(size)
    ann.get_by_role("button", name="Agreement", exact=True).click()
    expect(ann.locator(".agreement")).to_contain_text("Ann <b> and Bo")
