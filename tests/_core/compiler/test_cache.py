"""Each run is a process of its own, on a copy of the core with two small kernels."""

import compileall
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphtide

HEAD = "from graphtide._core.kernels import kernel\n"
CALLER = HEAD + "from graphtide.callee import inner\n@kernel\ndef outer(x): return inner(x)\n"
RUN = "from graphtide.caller import outer; print(outer(1), len(outer.stats.cache_hits))"
# Root ignores permissions unless it gives that right up.
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "site" / "graphtide"
    core = Path(graphtide.__file__).parent / "_core"
    shutil.copytree(core, package / "_core", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    set_callee(package, 1)
    return package


def set_callee(package, step):
    (package / "callee.py").write_text(HEAD + f"@kernel\ndef inner(x): return x + {step}\n")


def run(package, before="", site=None):
    """Return the kernel's result, and whether it came from the cache."""
    site, home = site or package.parent, package.parent / "home"
    settings = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(home)}
    command = [*AS_USER, sys.executable, "-B", "-c", before + RUN]
    result, hits = subprocess.check_output(command, env=os.environ | settings).split()
    return int(result), hits != b"0"


@pytest.fixture(autouse=True)
def default_folders(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)


def test_an_upgraded_callee_is_used_and_a_read_only_cache_too(package):
    assert run(package) == (2, False)
    set_callee(package, 5)
    assert run(package) == (6, False)
    assert len(list(package.glob("__pycache__/graphtide-*"))) == 1
    subprocess.run(["chmod", "-R", "a-w", package.parent], check=True)
    assert run(package) == (6, True)


def zipped(package):
    return shutil.make_archive(package.parent, "zip", package.parent, package.name)


def without_source(package):
    site = package.parents[1] / "compiled"
    shutil.copytree(package, site / package.name, dirs_exist_ok=True)
    compileall.compile_dir(site, force=True, quiet=1, legacy=True)
    for source in list(site.rglob("*.py")):
        source.unlink()
    return site


@pytest.mark.parametrize("ship", [zipped, without_source])
def test_an_upgrade_is_noticed_where_the_source_is_not_in_files(package, ship):
    signatures = "from graphtide._core.signatures import all_signatures; assert all_signatures()\n"
    site = ship(package)
    assert [run(package, signatures, site) for _ in range(2)] == [(2, False), (2, True)]
    set_callee(package, 5)
    assert run(package, site=ship(package)) == (6, False)


def test_a_full_disk_or_a_damaged_file_only_costs_a_compilation(package):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run(package, before=full) == run(package) == (2, False)
    for path in package.glob("__pycache__/graphtide-*/*"):
        path.write_bytes(path.read_bytes()[:-9])
    assert run(package) == (2, False)
