import os
import subprocess
import sys

SCRIPT = """
import numpy as np
from aucdiff.kernels.sums import add_by_code
sums = np.zeros(1)
add_by_code(np.array([0, 0]), np.array([0.25, 0.75]), sums)
print(int(sums[0]), sum(add_by_code.stats.cache_hits.values()))
"""


def test_a_damaged_cache_mends_itself(tmp_path):
    def answer_and_hits():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment).split()

    assert answer_and_hits() == [b"1", b"0"]
    (code,), (index,) = tmp_path.rglob("*.nbc"), tmp_path.rglob("*.nbi")
    whole = code.read_bytes()
    code.write_bytes(whole[:1000] + bytes(500) + whole[1500:])
    assert answer_and_hits() == [b"1", b"0"]
    index.write_bytes(index.read_bytes()[:40])
    assert answer_and_hits() == [b"1", b"0"]
    assert answer_and_hits() == [b"1", b"1"]
    index.unlink()
    index.mkdir()  # now it can be neither read nor written
    assert answer_and_hits() == [b"1", b"0"]


def test_kernels_run_and_are_cached_after_a_rename_in_numba(tmp_path):
    renamed = "import numba.core.caching as caching; del caching.CompileResultCacheImpl" + SCRIPT
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for hits in (b"0", b"1"):
        printed = subprocess.check_output([sys.executable, "-c", renamed], env=environment)
        assert printed.split() == [b"1", hits]
