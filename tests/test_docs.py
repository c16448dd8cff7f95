"""Every example in the docs runs. A page's blocks run in order, in one empty folder.

A `python` block that starts with `# name.py` is saved under that name. In a `sh` block, the lines that call
jaxsim run. Commands that need a cluster, a GPU or an install stand in `console` blocks, which do not.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
KEEP_PROGRAMS = "__import__('jaxsim.engine.cache').engine.cache.keep_compiled_programs()"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def program_of(page):
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python" and (saved := re.match(r"# (\w+\.py)\n", code)):
            yield f"open({saved[1]!r}, 'w', encoding='utf-8').write({code!r})"
            yield "__import__('importlib').invalidate_caches()"
        elif language == "python":
            yield code
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                command, *arguments = shlex.split(line, comments=True) or [""]
                if command in ("jaxsim", "scripts/run"):
                    call = [sys.executable, "-m", "jaxsim", *arguments]
                    yield f"__import__('subprocess').check_call({call})"


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[] if page.stem == "README" else pytest.mark.study)
        for page in PAGES
        if any(program_of(page))
    ],
)
def test_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join([KEEP_PROGRAMS, *program_of(page)]), "utf-8")
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": str(ROOT)}
    run = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
