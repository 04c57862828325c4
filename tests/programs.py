"""Programs that some tests need besides Python."""

import os
import shutil

import pytest


def need_program(*names):
    """Return the path of one of these. Without any, skip the test, or in CI fail it."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
