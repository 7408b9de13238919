"""The docs name what exists."""

import inspect
import re
from pathlib import Path

from newkind import Client
from newkind.settings import Settings

ROOT = Path(__file__).parents[1]


def test_the_table_of_settings_is_the_settings_own():
    rows = re.findall(r"^\| `--([\w-]+)` \|.*\| (.+) \|$", (ROOT / "docs/serving.md").read_text(), re.MULTILINE)
    assert rows == [(name.replace("_", "-"), field.description) for name, field in Settings.model_fields.items()]


def test_the_sdk_page_lists_every_method():
    listed = set(re.findall(r"`(\w+)\(", (ROOT / "docs/python.md").read_text()))
    assert listed - {"Client", "Classifier", "help"} == {
        name for name, _ in inspect.getmembers(Client, callable) if not name.startswith("_")
    }


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)$", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], page
