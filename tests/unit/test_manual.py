"""The manual's links lead somewhere, and it names every command."""

import re
from pathlib import Path

import pytest

from warden.cli.main import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or bool(anchor and anchor not in anchors(target))

    assert list(filter(is_broken, re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)))) == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_reference_names_every_command():
    reference = (ROOT / "docs/reference.md").read_text()

    assert [name for name in cli.commands if f"`warden {name}" not in reference] == []


def test_every_page_that_the_product_names_exists():
    """Messages, comments and manifests send people to pages. The benchmark's applications have their own."""
    folders = ("warden", "manifests", "terraform", "gitops-repo-template")
    files = [ROOT / "Dockerfile", ROOT / "Makefile"] + [
        path
        for folder in folders
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".yaml", ".tf", ".html", ".sh") and "applications" not in path.parts
    ]
    named = {page for path in files for page in re.findall(r"\bdocs/[\w-]+\.md", path.read_text())}

    assert "docs/forges.md" in named
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_file_that_a_page_names_exists(page):
    named = re.findall(r"\b(?:warden|tests|benchmarks)/[\w/]+\.py\b", page.read_text())

    assert [path for path in named if "NAME" not in path and not (ROOT / path).exists()] == []
