"""docs/api.md says what the docstrings say."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parent.parent / "scripts" / "reference.py"))


def test_the_page_is_current():
    written = SCRIPT["PAGE"].read_text("utf-8")
    assert written.splitlines() == SCRIPT["page"]().splitlines(), "run python scripts/reference.py"


@pytest.mark.parametrize("module", SCRIPT["MODULES"], ids=lambda module: module.__name__)
def test_every_public_function_and_class_has_a_docstring(module):
    public = {name: getattr(module, name) for name in module.__all__}
    assert [name for name, value in public.items() if callable(value) and not value.__doc__] == []
