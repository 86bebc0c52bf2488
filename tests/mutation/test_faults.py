"""Each planted fault is caught by the test that it names."""

import signal

import pytest

import wormcast as wc
from formal.test_broken import BROKEN, BROKEN_AXI
from mutation.inject import Fault
from mutation.planted import FAULTS, PLAIN


@pytest.fixture(autouse=True)
def time_limit():
    """Broken gateware can deliver for ever. That is an error here, not a catch."""

    def stop(*_):
        raise TimeoutError("the test has not ended after 20 seconds of CPU time")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, 20)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught(name, monkeypatch, tmp_path):
    fault, test = FAULTS[name]
    if not test.has_passed:
        test.run()
    fault.inject(monkeypatch, tmp_path)
    with pytest.raises((AssertionError, wc.CheckError)):
        test.run()


def test_a_fault_that_no_longer_applies_says_so(monkeypatch, tmp_path):
    with pytest.raises(LookupError, match=r"buffer.py has 0 of 'no such text'"):
        Fault("link.buffer", "no such text", "").inject(monkeypatch, tmp_path)


def test_a_change_that_does_no_harm_is_not_caught(monkeypatch, tmp_path):
    Fault("router.arbiter", "allowed & ~behind", "~behind & allowed").inject(monkeypatch, tmp_path)
    PLAIN.run()


def test_every_fault_still_applies():
    """In a second, and without Yosys: what to run after an edit to the gateware."""
    faults = [fault for fault, _ in FAULTS.values()] + [fault for *_, fault in BROKEN + BROKEN_AXI]
    assert len(FAULTS) >= 20
    assert all(fault.source() for fault in faults)
