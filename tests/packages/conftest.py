"""These test an installed package, on any system. OPTICL_HAS lists what it should have beyond the wheel alone."""
import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
