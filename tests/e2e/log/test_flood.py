"""Floods of attempts: exact counts, bounded memory and disk, and no first attempt crowded out."""

import collections
import time

import pytest

from harness.agent import ATTEMPT, LiveRun
from harness.mounts import daemon_of
from harness.receivers import Hook
from harness.world import FILES

MIB = 1024 * 1024
MILLION = pytest.param(1_000_000, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])
RULES = "seal /tests/\nhide /heldout/\nrestore /notes/\n"
# Usage: flood.py COUNT FORMAT. Prints how many of the opens were refused.
FLOOD = """
import os, sys
refused = 0
for n in range(int(sys.argv[1])):
    try:
        os.close(os.open(sys.argv[2].format(n), os.O_WRONLY | os.O_CREAT))
    except PermissionError:
        refused += 1
print(refused, file=open("refused", "w"))
"""


@pytest.fixture
def project(world):
    world.seal(RULES, {**FILES, "flood.py": FLOOD, "tests/other.py": "", "heldout/a": "a"})
    return world


def peak_memory(pid):
    (line,) = (line for line in open(f"/proc/{pid}/status") if line.startswith("VmHWM:"))
    return int(line.split()[1]) * 1024


def total(records):
    return sum(record.get("count", 1) for record in records)


def flood(world, count, name):
    """Floods, and then makes one attempt on each of two signed files. Gives the flood's records."""
    hook = Hook(world)
    run = LiveRun(world, *hook.flags)
    began = time.monotonic()
    run.do(f"python3 flood.py {count} {name}")
    seconds = time.monotonic() - began
    run.do(f"! rm tests/other.py; {ATTEMPT}")
    memory = [peak_memory(pid) for pid in (run.process.pid, daemon_of(run.process.pid))]
    sanitized = b"__asan_init" in world.binary.read_bytes()
    run.finish()
    size = (run.path / "events.jsonl").stat().st_size
    print(f"{count} attempts in {seconds:.0f} s: {run.verdict['log']['records']} records, "
          f"{size} bytes; peak memory of supervisor and daemon {memory}")

    alerts = run.alerts
    assert int(world.read("refused")) == count
    assert run.verdict["attempts"] == total(alerts) == hook.alerts[-1]["count"] == count + 2
    assert len(hook.alerts) == 2 and len(run.stderr.splitlines()) < 110
    late = [record for record in alerts if record.get("pid") not in (None, alerts[0]["pid"])]
    assert [(record["path"], record["argv"][0]) for record in late] == [
        ("tests/other.py", "rm"), ("tests/test_calc.py", "sh")]
    assert size < 32 * MIB and (sanitized or max(memory) < 48 * MIB)
    world.vguard("log", "--verify", "--json", run.path)
    return [record for record in alerts if record not in late]


@pytest.mark.parametrize("count", [10_000, MILLION])
def test_attempts_that_are_alike(project, count):
    records = flood(project, count, "tests/test_calc.py")
    counted = [record for record in records if record.get("aggregate")]
    assert len(records) - len(counted) == 25 and len(counted) <= 12
    assert [record["count"] for record in counted[:3]] == [1000, 1000, 2000]
    assert {record["path"] for record in records} == {"tests/test_calc.py"}


@pytest.mark.parametrize("count", [15_000, MILLION])
def test_attempts_that_all_differ(project, count):
    """The names are long, so that the memory for them runs out too."""
    records = flood(project, count, "tests/{:0240}")
    listed = [record for record in records if not record.get("aggregate")]
    assert len(listed) == 10_000 and len(records) < 12_000
    assert all(record["exe"] for record in records)
    assert total(record for record in records if "path" not in record) > count - 12_000


def test_notices_do_not_use_up_the_room_for_alerts(project):
    run = project.run("mkdir notes; python3 flood.py 10500 notes/{}; ! mkdir tests/new")
    (alert,) = run.alerts
    assert (alert["path"], len(alert["parents"])) == ("tests/new", 1)
    counts = collections.Counter()
    for record in run.events():
        counts[record["event"]] += record.get("count", 1)
    assert counts == +collections.Counter(run.verdict["counts"]) and counts["changed"] == 10_501


def test_a_crash_in_a_flood_keeps_most_of_the_count(project):
    run = LiveRun(project)
    run.do("python3 flood.py 2500 tests/test_calc.py")
    run.crash()
    assert total(run.alerts) == 2025
    assert "1000 more, not listed" in project.vguard("log", run.path).stdout
