"""What the tests of the report and the server share: a browser, hostile text and a script."""

import shutil
from contextlib import contextmanager

from fakes import by_role
from services import missing

MARKUP = "</textarea></title></pre></svg>\"'><img src=x onerror=alert(1)><b id=injected>x</b>"
FORMULA = '=HYPERLINK("x","y")'
AMERICAN = (
    "SELECT shirt, units FROM sales WHERE llm_map('Is it in North America?', made_in) "
    "ORDER BY units DESC"
)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        missing("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield browser
        browser.close()


def judge_geography(prompt):
    """Answers the numbered items that end a map request, and is wrong about Mexico."""
    lines = prompt.rpartition("Is it in North America?")[2].splitlines()
    items = [line.split(": ", 1) for line in lines if line.partition(": ")[0].isdigit()]
    american = ("Canada", "United States")
    return "\n".join(f"{number}: {'yes' if item in american else 'no'}" for number, item in items)


def roundabout():
    """Takes `auto` the long way for 'Which shirt from Canada sold best?', with a retry."""
    best = "SELECT shirt FROM sales WHERE made_in = 'canada' ORDER BY units DESC LIMIT 1"
    return by_role(
        write=["SELECT colour FROM sales", best],
        read='Harbour Polo is the first from Canada.\nAnswer: ["Harbour Polo"]',
        evidence='Table: sales\nColumns: ["shirt", "made_in", "units"]\nRows: 0, 7',
        cloze="Canada made {...} shirts.",
        parse="1: SELECT COUNT(*) FROM sales WHERE made_in = 'Canada'",
        reason='1,480 is more than 1,240.\nAnswer: ["Tundra Flannel"]',
    )
