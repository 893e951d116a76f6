"""The manual's examples and the example scripts run, and give what they show."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import padicfit

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = sorted(ROOT.glob("examples/*.py"))


def name(path):
    return path.name


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if ">>> " in text(page)], ids=name)
def test_page_shows_true_output(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A blank line in place of each fence ends the expected output, and keeps the line numbers.
    source = re.sub(r"(?m)^ *```.*$", "", text(page))
    examples = doctest.DocTestParser().get_doctest(source, {"__name__": "__main__"}, page.name, str(page), 0)
    report = []
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(
        examples, out=report.append
    )
    assert outcome.attempted
    assert not outcome.failed, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_page_links_to_files_and_headings_that_exist(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text(page))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("script", SCRIPTS, ids=name)
def test_example_runs(script, tmp_path):
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout


def test_readme_commands_run(tmp_path):
    commands = "".join(re.findall(r"(?s)```sh\n(?!make)(.*?)```", text(ROOT / "README.md")))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "y = 3*x + 1" in done.stdout
    assert "pities" in done.stdout
    assert "confirmed" in done.stdout
    (shown,) = re.findall(r"(?s)```text\n(.*?)```", text(ROOT / "README.md"))
    assert shown in done.stdout
    assert "night nurse,,222,Nurses" in text(tmp_path / "coded.csv")
    assert "Lamps > Wall,,Lighting" in text(tmp_path / "done.csv")
    assert (tmp_path / "landscape.png").exists()


def test_a_source_of_evidence_takes_the_one_file_and_one_line_shown(tmp_path):
    X, y = ["green tea", "black tea", "desk lamp", "floor lamp"], ["Tea", "Tea", "Lamps", "Lamps"]
    padicfit.save(padicfit.TaxonomyClassifier().fit(X, y), tmp_path / "before.json")
    package = shutil.copytree(Path(padicfit.__file__).parent, tmp_path / "padicfit")
    folder = package / "classifier/evidence"
    (source,) = re.findall(r"(?s)```python\n(.*?)```", text(ROOT / "docs/architecture.md"))
    (folder / "name_count.py").write_text(source)
    listing = folder / "__init__.py"
    listing.write_text(text(listing).replace('"linear",', '"linear", "name_count",'))
    script = """
import padicfit
padicfit.save(padicfit.load("before.json"), "after.json")
model = padicfit.load("after.json")
print(*model.predict(["white tea"]), "name count" in model.fit_.trained.ensemble.sources)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "Tea True\n", done.stderr


def test_reference_lists_every_public_name():
    assert [name for name in padicfit.__all__ if f"`{name}" not in text(ROOT / "docs/reference.md")] == []
