"""The Python examples in the manual and in docstrings run as written."""

import doctest
import importlib
import pkgutil
import re
import shutil
from pathlib import Path

import pytest

import aucdiff

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULES = [
    m.name for m in pkgutil.walk_packages(aucdiff.__path__, "aucdiff.") if "__main__" not in m.name
]

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    assert "```python" not in text, "write examples as pycon blocks, so that they run"
    examples = doctest.DocTestParser().get_doctest(
        text.replace("```", "\n"), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    module = importlib.import_module(name)
    examples = set(
        re.findall(r"(?m)(?:>>>|\.\.\.) .*", Path(module.__file__).read_text(encoding="utf-8"))
    )
    used = set(re.findall(r"\w+", " ".join(examples))) & set(aucdiff.__all__)
    public = {name: getattr(aucdiff, name) for name in used}
    found = doctest.testmod(module, extraglobs={**public, "aucdiff": aucdiff}, optionflags=FLAGS)
    assert found.failed == 0
