"""The wheel, built as from a source archive, works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

from conftest import ROOT
from fakes import agreeing

PACKAGED = {
    "src/tableagent": "tableagent",
    "graphs": "tableagent/graphs",
    "prompts": "tableagent/prompts",
}


def test_the_wheel_holds_every_file_and_answers(tmp_path, sales, serve_model):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in PACKAGED:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wanted = {
        f"{package}/{file.relative_to(source / folder).as_posix()}"
        for folder, package in PACKAGED.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted - set(wheel.namelist()) == set()
        wheel.extractall(site)

    serve_model(agreeing("SELECT COUNT(*) FROM w", 12))
    # Without `site`, the editable install's hook is off and only the wheel can be imported.
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    ask = ["ask", sales, "How many?", "--model", "openai:fake", "--json", "--report", "why.html"]
    asked = subprocess.run(
        [sys.executable, "-S", "-m", "tableagent", *ask],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert asked.returncode == 0, asked.stderr
    assert json.loads(asked.stdout)["rows"] == [[12]]
    assert "How many?" in (tmp_path / "why.html").read_text()
