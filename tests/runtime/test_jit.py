import os
import subprocess
import sys

MODULE = """
from entrospace.runtime.jit import jit

@jit()
def double(x):
    return 2 * x

print(double(2), sum(double.stats.cache_hits.values()))
"""


def test_code_is_cached_where_neither_package_nor_home_can_be_written(tmp_path):
    # A file in a folder's place stops even root.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "module.py").write_text(MODULE)
    environment = os.environ | {"XDG_CACHE_HOME": os.devnull, "TMPDIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "module.py"]
    runs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert runs == ["4 0\n", "4 1\n"]
