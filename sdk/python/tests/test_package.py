"""The package as its users get it."""

import os
import re
import subprocess
import sys
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

PACKAGE = Path(__file__).parents[1]


def lend_dependencies(of, directory):
    """Link in what the metadata requires, and no more, so that an undeclared import fails without a download."""
    for requirement in map(Requirement, of.requires or []):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            installed = distribution(requirement.name)
            assert installed.version in requirement.specifier
            for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
                if not (directory / top).exists():
                    (directory / top).symlink_to(installed.locate_file(top))
            lend_dependencies(installed, directory)


def test_the_readme_example_runs_on_a_wheel_built_from_the_sdist(url, tmp_path):
    def python(*arguments, **options):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True, **options)

    python("-m", "build", "--no-isolation", "--outdir", "dist", PACKAGE)
    [wheel], site = tmp_path.glob("dist/*.whl"), tmp_path / "site"
    python("-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", site, wheel)
    assert (site / "sessiond/py.typed").exists()
    lend_dependencies(Distribution.at(next(site.glob("sessiond-*.dist-info"))), site)
    installed = {path.name for path in site.iterdir()}
    assert "aiohttp" in installed
    assert not installed & {"agents", "claude_agent_sdk", "langchain_core", "langgraph", "openai", "pydantic"}

    program, output = re.findall(r"```(?:python|text)\n(.*?)```", (PACKAGE / "README.md").read_text(), re.DOTALL)
    env = os.environ | {"SESSIOND_URL": url, "PYTHONPATH": str(site)}
    assert python("-S", "-W", "error", "-c", program, env=env, stderr=subprocess.STDOUT) == output
