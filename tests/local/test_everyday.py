import subprocess
import sys
from pathlib import Path

EVERYDAY = Path(__file__).parents[2] / "examples" / "everyday"


def test_the_everyday_files_are_what_their_script_computes(tmp_path):
    subprocess.run([sys.executable, "-B", EVERYDAY / "build.py", tmp_path], check=True)
    built = sorted(tmp_path.iterdir())
    assert len(built) == 8
    for file in built:
        assert file.read_bytes() == (EVERYDAY / file.name).read_bytes(), file.name
