import json
import subprocess
import warnings

import pytest

import opticl


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test has a folder of its own, and a warning that it does not expect fails it."""
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", opticl.ResultWarning)
        yield tmp_path


@pytest.fixture
def command():
    def run(*words):
        return json.loads(subprocess.check_output(["opticl", *map(str, words), "--json"]))
    return run
