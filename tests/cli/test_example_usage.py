import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["nightly.py", "signs.py"])
def test_an_example_that_lacks_its_arguments_says_how_to_run_it(name, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    with pytest.raises(SystemExit, match=f"python .*{name} "):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
