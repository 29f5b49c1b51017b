import subprocess
import sys


def test_generating_demonstrations_imports_no_torch(tmp_path):
    program = """
import sys
from planrl.cli import main

main(["demos", "generate", "task=reach", "--episodes", "1", "--out", "one.hdf5"])
print("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=tmp_path)
    assert done.stdout.decode().splitlines() == ["1 episode in one.hdf5", "False"], done.stderr
