"""The report as a reader uses it. Each test that takes `browser` runs in Chromium and in Firefox."""

import base64
import re
import shutil
import socket
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

import surveytopics as st

HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'> <!-- $x^$ {{ x }}"
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
SEARCHED = {
    "ai": "AI will take the jobs",
    "against": "against the unfair rent",
    "straight": "I can't pay the rent",
    "curly": "Can’t pay  the water bill",
    "order": "the pay is low",
    "chinese": "我担心房价太高",
    "formula": f"=1+1 water, traffic {HOSTILE}",
}


class Chromium:
    def __init__(self, page, folder):
        self.page, self.folder, self.faults = page, folder, []
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("pageerror", self.faults.append)
        page.on("request", lambda request: request.url.startswith(folder.as_uri()) or self.faults.append(request.url))
        self.open, self.back, self.reload, self.click = page.goto, page.go_back, page.reload, page.click
        self.type, self.value_of = page.fill, page.evaluate

    def choose(self, menu, label):
        self.page.select_option(menu, label=label)

    def download(self):
        with self.page.expect_download() as download:
            self.click("#download")
        return download.value.path()

    def print(self):
        return self.page.pdf(format="A4")


class Firefox:
    def __init__(self, driver, folder):
        self.driver, self.folder, self.faults = driver, folder, []
        self.open, self.back, self.reload = driver.navigate, driver.go_back, driver.refresh

    def click(self, selector):
        self.value_of(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        self.driver.find_element("css selector", selector).click()

    def type(self, selector, text):
        field = self.driver.find_element("css selector", selector)
        field.clear()
        field.send_keys(text)

    def value_of(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def choose(self, menu, label):
        options = self.driver.find_element("css selector", menu).find_elements("tag name", "option")
        next(option for option in options if option.get_property("text").strip() == label).click()

    def download(self):
        self.click("#download")
        path = self.folder / "chosen-answers.csv"
        for _ in range(300):
            if path.exists() and path.stat().st_size:
                break
            time.sleep(0.1)
        return path

    def print(self):
        return base64.b64decode(self.driver._send_message("WebDriver:Print", {"background": True}, key="value"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the full and the public report of a fit in which every name is hostile."""
    frame = st.synthetic_survey(0, 500).frame.fillna({"text": ""}).astype({"id": str})
    frame.loc[: len(SEARCHED) - 1, ["id", "text"]] = list(SEARCHED.items())
    frame[HOSTILE] = np.where(frame.index % 2, HOSTILE, "=SUM(A1)")
    frame["zone"] = [f"Zone {row % 20 + 1}" for row in frame.index]
    keywords = {HOSTILE: "water", "Traffic": "traffic", "Holes": "potholes", "Rent": "rent", "Jobs": "jobs"}
    table = pd.DataFrame({"label": [*keywords, "other"], "keywords": [*keywords.values(), ""], "description": HOSTILE})
    folder = tmp_path_factory.mktemp("reports")
    table.assign(net=["", "Streets", "Streets", "", "", ""]).to_csv(folder / "codebook.csv", index=False)
    survey = st.Survey(frame, "text", "id", "weight", population=HOSTILE, question=HOSTILE)
    fit = st.MoU(codebook=folder / "codebook.csv", embeddings=False).fit(survey, by=["party", "zone", HOSTILE])
    fit.report(folder / "full.html")
    fit.report(folder / "public.html", public=True)
    codes = fit.codes().drop(columns="id").set_axis(frame.index)
    frame.join(codes.rename(columns={HOSTILE: "Water"})).assign(chance=fit.answers()["probability"]).to_pickle(
        folder / "answers"
    )
    return folder


@pytest.fixture(scope="module")
def chromium(folder):
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program, args=[*FLAGS.split(), "--disable-sync"])
        yield Chromium(started.new_page(), folder)


@pytest.fixture(scope="module")
def firefox(folder):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    log = str(folder / "firefox.log")
    driver = marionette.Marionette(bin=program, app="fxdesktop", headless=True, port=port, prefs=prefs, gecko_log=log)
    try:
        driver.start_session()
        yield Firefox(driver, folder)
    finally:
        driver.cleanup()


@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.long)])
def browser(request, folder):
    """On the full report. In Chromium, any error in the page and any request fails the test."""
    browser = request.getfixturevalue(request.param)
    browser.open("about:blank")
    browser.open((folder / "full.html").as_uri())
    yield browser
    assert not browser.faults


def texts(browser, selector):
    found = f"[...document.querySelectorAll({selector!r})]"
    return browser.value_of(f"{found}.filter((each) => each.checkVisibility()).map((each) => each.textContent)")


def shown(browser):
    return [about.split()[1] for about in texts(browser, "#rows small")]


@pytest.mark.parametrize(("width", "name"), [(1280, "full"), (360, "full"), (360, "public")])
def test_hostile_text_stays_text_and_the_page_fits_the_screen(chromium, folder, width, name):
    page = chromium.page
    page.goto((folder / f"{name}.html").as_uri())
    page.set_viewport_size({"width": width, "height": 800})
    scripts = 2 if name == "full" else 0
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, scripts]
    for place in ("h1", "#finding tbody", "#groups", "#topics", ".paste", *(["#rows", "pre"] if scripts else [])):
        assert HOSTILE in page.text_content(place)
    for view in ("all", "one", "two"):
        page.evaluate(f"document.querySelectorAll('input[value={view}]').forEach((tab) => tab.click())")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.set_viewport_size({"width": 1280, "height": 800})
    assert not chromium.faults


def test_search_finds_and_marks_whole_words_and_phrases(browser):
    searches = {
        "AI": (["ai"], ["AI"]),
        "can’t pay": (["straight", "curly"], ["can't", "pay", "Can’t", "pay"]),
        '"pay the"': (["straight", "curly"], ["pay the", "pay  the"]),
        "“the pay”": (["order"], ["the pay"]),
        "unfa*": (["against"], ["unfair"]),
        "房价": (["chinese"], ["房价"]),
        "1+1 x^$": (["formula"], ["1+1", "x^$"]),
        "chinese": (["chinese"], []),
    }
    for query, expected in searches.items():
        browser.type("#search", query)
        assert (shown(browser), texts(browser, "mark")) == expected


def test_filters_survive_reloading_and_going_back_and_can_be_downloaded(browser, folder):
    table = pd.read_pickle(folder / "answers")
    streets = table[(table["Traffic"] | table["Holes"]).fillna(0) == 1]
    wanted = streets[streets["party"] == "Democrat"]
    browser.choose("#topic", "Streets (net)")
    browser.click("#next")
    assert shown(browser) == streets["id"].tolist()[20:40] != []
    browser.reload()
    assert shown(browser) == streets["id"].tolist()[20:40]
    browser.choose("select.group", "Democrat")

    def assert_filtered():
        assert (
            browser.value_of("[...document.querySelectorAll('.controls select')].map((each) => each.value)")[1] == "0"
        )
        assert shown(browser) == wanted["id"].tolist()[:20] != []

    browser.open((folder / "public.html").as_uri())
    browser.back()
    assert_filtered()
    browser.click("nav a[href='#topics']")
    browser.reload()
    assert_filtered()
    browser.click("#topic-1 a[data-topic]")
    assert browser.value_of("Math.abs(document.getElementById('answers').getBoundingClientRect().top) < 200")
    label = texts(browser, "#topic-1 h3 bdi")[0]
    assert shown(browser) == table["id"][table["Water" if label == HOSTILE else label] == 1].tolist()[:20]
    browser.back()
    assert_filtered()

    browser.choose("select.group", "All")
    downloaded = pd.read_csv(browser.download(), dtype=str).set_index("id")
    assert downloaded.index.tolist() == streets["id"].tolist()
    assert downloaded.loc["formula", "text"] == f"'{SEARCHED['formula']}"
    assert sorted(downloaded.loc["formula", "codes"].split("|")) == [HOSTILE, "Traffic"]
    browser.choose("#order", "Most uncertain first")
    np.testing.assert_allclose(
        table.set_index("id")["chance"][shown(browser)], streets["chance"].nsmallest(20), atol=0.001
    )


def test_one_group_or_one_difference_can_be_chosen_without_a_script(browser, folder):
    browser.open((folder / "public.html").as_uri())
    browser.click("input[name='view-1'][value='two']")
    assert [" minus " in title for title in texts(browser, ".tab.two h4")] == [True]
    browser.click("input[name='view-1'][value='one']")
    browser.choose(".tab.one select", "Republican")
    assert [title.split()[0] for title in texts(browser, ".tab.one h4, .tab.two h4")] == ["Republican"]


def test_in_print_no_heading_ends_a_page_and_no_figures_begin_one(browser):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    headings = [" ".join(heading.split()) for heading in texts(browser, "section > :is(h2, h3)")]
    printed = subprocess.run(["pdftotext", "-layout", "-", "-"], input=browser.print(), capture_output=True).stdout
    pages = [
        [" ".join(line.split()) for line in page.splitlines() if line.strip()] for page in printed.decode().split("\f")
    ]
    assert sum(line.count(", by zone") for page in pages for line in page) >= 6 and b"Download as" not in printed
    for page in filter(None, pages):
        assert page[-1] not in headings
        assert not re.search(r"\d–\d+\.\d%", page[0])


@pytest.mark.long
def test_a_hundred_thousand_answers_are_searched_but_one_page_is_drawn(chromium, folder):
    answers = np.resize(["water pipes", "traffic jams", "loud noise", "broken water pipes"], 100_000)
    codebook = st.Codebook.from_keywords({word: word for word in ("water", "traffic", "noise")}, complete=True)
    fit = st.MoU(codebook=codebook).fit(st.Survey(pd.DataFrame({"text": answers}), "text"))
    chromium.open(fit.report(folder / "large.html").as_uri())
    assert texts(chromium, "#found") == ["1–20 of 100,000"]
    chromium.choose("#order", "Most uncertain first")
    chromium.type("#search", "pipes broken")
    assert texts(chromium, "#found") == ["1–20 of 25,000"]
    assert chromium.value_of("document.querySelectorAll('*').length") < 2_000
