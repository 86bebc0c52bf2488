import pytest

from wormcast_sim.engine import bank


@pytest.fixture(params=["interpreted", "compiled"])
def tier(request, monkeypatch):
    """Run a test on each kind of code."""
    monkeypatch.setattr(bank, "WORTH_COMPILING", 0 if request.param == "compiled" else 1 << 60)
