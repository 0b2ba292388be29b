import csv
import io
import json
import threading

import pytest
from fakes import agreeing, by_role
from playwright.sync_api import expect
from web import AMERICAN, FORMULA, MARKUP, chromium, judge_geography

from tableagent.examples import Pool
from tableagent.graphs import sql
from tableagent.serve.settings import Access
from tableagent.testing import ScriptedModel

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser, start):
    """A new visitor's page. It must fetch nothing from elsewhere, and no script may fail."""
    faults, pages = [], []

    def open_page(url, width=1400, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: url in sent.url or faults.append(sent.url))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def send(page, text):
    """Asks, and gives the turn once it is answered."""
    page.locator("[data-options]").wait_for(state="attached")
    answered = page.locator("[data-answer]")
    before = answered.count()
    page.get_by_label("Your question").fill(text)
    page.keyboard.press("Enter")
    expect(answered).to_have_count(before + 1)
    return answered.nth(before)


def drop(page, name, text):
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        [name, text],
    )
    expect(page.get_by_label("Your files")).to_be_visible()
    expect(page.locator("body[data-reading]")).to_have_count(0)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_drop_a_file_settle_a_doubt_ask_and_download(start, open_page):
    model = ScriptedModel(by_role(write="SELECT day, cups FROM w"))
    page = open_page(start(model, sources=None, strategy="sql"))
    drop(page, "cups.csv", "day,cups\n01/02/2024,5\n03/02/2024,9\n04/05/2024,7\n")
    expect(page.get_by_label("Kind of day")).to_have_value("date")
    expect(page.locator("#tables .ta-doubt")).to_be_visible()
    page.get_by_label("Date order").select_option("dmy")
    expect(page.locator("#tables .ta-doubt, body[data-reading]")).to_have_count(0)

    turn = send(page, "Cups by day?")
    expect(turn.get_by_label("Line chart of cups by day")).to_be_visible()
    assert '"2024-02-03","9"' in downloaded(page, turn.get_by_label("Download CSV"))
    assert "Cups by day?" in downloaded(page, turn.get_by_label("Download report"))

    page.reload()
    expect(page.locator(".said")).to_have_text("Cups by day?")
    page.get_by_role("button", name="New chat").click()
    expect(page.locator(".turn")).to_have_count(0)
    page.go_back()
    expect(page.locator(".said")).to_have_text("Cups by day?")


def test_the_graph_lights_up_and_stop_cancels(start, open_page):
    cancelled = threading.Event()

    def audit(state, context):
        if "slow" in state["question"]:
            with context.deadline.on_cancel(cancelled.set):
                context.deadline.sleep(60)

    page = open_page(start(offer=[sql.insert_after("execute", audit=audit).named("mine")]))
    page.get_by_label("Strategy", exact=True).select_option("mine")
    expect(page.locator("#path [data-node=audit]")).to_be_visible()
    page.get_by_label("Your question").fill("Something slow")
    page.keyboard.press("Enter")
    expect(page.locator("#path .ta-running")).to_have_attribute("data-node", "audit")
    expect(page.locator("#path [data-node=write].ta-taken")).to_be_visible()
    expect(page.locator("#path [data-node=vote].ta-taken")).to_have_count(0)
    page.keyboard.press("Escape")
    assert cancelled.wait(20)
    expect(page.locator(".failure")).to_have_text("Stopped.")
    expect(page.get_by_label("Your question")).to_have_value("Something slow")

    send(page, "How many shirts?")
    page.locator("#path").get_by_label("Open write").click()
    expect(page.get_by_role("dialog")).to_contain_text("SELECT COUNT(*) FROM w")


def test_correct_edit_run_again_and_save_as_an_example(start, open_page, tmp_path):
    model = ScriptedModel(by_role(write=AMERICAN, call=judge_geography))
    url = start(model, strategy="sql")
    page = open_page(url)
    turn = send(page, "How did North American shirts sell?")
    expect(turn.locator(".ta-bars rect")).to_have_count(4)
    asked = len(model.prompts)

    turn.get_by_role("button", name="Edit or correct").click()
    turn.get_by_label("Program", exact=True).fill("SELECT nothing FROM sales")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".failure")).to_contain_text("nothing")
    turn.get_by_label("Judgement of Mexico").select_option("yes")
    turn.get_by_label("Program", exact=True).fill(f"{AMERICAN} LIMIT 5")
    turn.get_by_role("button", name="Run again").click()
    revised = page.locator("[data-answer]").nth(1)
    expect(revised.locator(".ta-bars rect")).to_have_count(5)
    expect(revised.locator(".ta-bars")).to_contain_text("Mesa Tee")
    assert len(model.prompts) == asked

    revised.get_by_role("button", name="Save as example").click()
    lines = downloaded(page, page.locator("#download-examples"))
    (tmp_path / "mine.jsonl").write_text(lines)
    [example] = Pool(tmp_path / "mine.jsonl").own
    assert example.question == "How did North American shirts sell?"
    assert [(each.item, each.value) for each in example.judgements] == [("Mexico", True)]

    page.get_by_role("button", name="New chat").click()
    expect(page.locator(".turn")).to_have_count(0)
    for visitor, taught in ((page, True), (open_page(url), False)):
        asked = len(model.prompts)
        send(visitor, "How do North American shirts sell?")
        assert (f"{AMERICAN} LIMIT 5" in model.prompts[asked]) is taught


def test_markup_and_formulas_stay_text(start, open_page):
    model = ScriptedModel(by_role(write=[f"Unanswerable: {MARKUP}", "SELECT * FROM w"]))
    page = open_page(start(model, strategy="sql"))
    table = io.StringIO()
    csv.writer(table).writerows([[MARKUP, "n"], [MARKUP, 1], [FORMULA, 2]])
    drop(page, "'&lt; <b id=injected>.csv", table.getvalue())
    expect(page.get_by_label("Your files")).to_contain_text("'&lt; ")
    expect(page.locator(".columns")).to_contain_text(MARKUP)

    expect(send(page, MARKUP).locator(".ta-saying")).to_contain_text(MARKUP)
    turn = send(page, MARKUP)
    for place in (".said", ".ta-answer th", ".ta-answer td", ".ta-bars span"):
        expect(turn.locator(place).first).to_have_text(MARKUP)
    turn.get_by_role("button", name="Save as example").click()
    expect(page.locator("#examples span")).to_have_text(MARKUP)
    assert page.locator("#injected, img[src=x]").count() == 0
    rows = list(csv.reader(io.StringIO(downloaded(page, turn.get_by_label("Download CSV")))))
    assert rows == [[MARKUP, "n"], [MARKUP, "1"], [f"'{FORMULA}", "2"]]


def test_a_token_is_asked_for_and_a_bad_file_is_named(start, open_page):
    token = "a-token-for-these-tests"
    page = open_page(start(access=Access(token)))
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("refused")
    page.get_by_label("Token", exact=True).fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#table-names")).to_contain_text("sales")
    page.locator("#files").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b""})
    expect(page.get_by_role("alert")).to_contain_text("a.csv: it is empty")


def test_a_dark_phone_fits_and_the_keyboard_reaches_everything(start, open_page):
    model = ScriptedModel(agreeing("SELECT COUNT(*) = 12 FROM w", "true"))
    page = open_page(start(model), width=360, color_scheme="dark")
    expect(page.locator("#table-names")).to_contain_text("sales")
    expect(page.locator("#path svg")).to_be_attached()
    page.keyboard.type("There are twelve shirts.")
    for key in ("Tab", "ArrowRight", "ArrowRight", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".ta-saying")).to_have_text("True")
    for key in ("Shift+Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("Check the statement")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Tables").click()
    expect(page.get_by_text("made_in").first).to_be_visible()
    for box in ("html", "#thread", "#data"):
        assert page.locator(box).evaluate("box => box.scrollWidth <= box.clientWidth")
    background = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    assert max(json.loads(background.replace("rgb(", "[").replace(")", "]"))) < 50
