"""Every link in the manual leads somewhere, and every page can be found."""

import re

from harness.machine import REPOSITORY

MANUAL = sorted(REPOSITORY.glob("docs/*.md"))
README = REPOSITORY / "README.md"


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def broken_links(page):
    return [(target.name, anchor) for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))]


def test_no_link_is_broken():
    broken = {page.name: broken_links(page) for page in [*REPOSITORY.glob("*.md"), *MANUAL]}
    assert {name: found for name, found in broken.items() if found} == {}


def test_no_link_is_broken_once_installed(prefix):
    pages = list(prefix.glob("share/doc/vguard/**/*.md"))
    assert len(pages) > len(MANUAL)
    assert [link for page in pages for link in broken_links(page)] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`\n[good](#a-title) [bad](#other) [bad](gone.md)\n")
    assert broken_links(page) == [("page.md", "other"), ("gone.md", "")]


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {target for target, _ in links(README)} == set()
