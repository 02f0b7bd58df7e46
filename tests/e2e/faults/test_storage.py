"""Disks that fill up, and a store that changes or vanishes under a run."""

import errno
import subprocess

import pytest

from harness import machine
from harness.actor import act
from harness.world import FILES, RunFolder

TEST = "tests/test_calc.py"


def small_disk(world, name):
    machine.need_root()
    disk = world.root / name
    disk.mkdir()
    machine.mount("-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", disk)
    world.own(disk)
    return disk


def fill(world, disk):
    assert "No space" in world.sh(f"cat /dev/zero >{disk}/filler", status=1).stderr


def start(world, out, script, verb="run"):
    """A run that has begun, and carries on with `script` when it is given a line."""
    guard = world.start(world.binary, verb, "--out", out, "--", "sh", "-c",
                        f"echo in; read go; {script}", stdin=subprocess.PIPE)
    assert guard.stdout.readline() == "in\n"
    return guard


def test_a_full_workspace_is_the_commands_trouble(each_world):
    world = each_world
    world.workspace = small_disk(world, "disk")
    world.seal()
    fill_it = act("big = open('src/big', O_WRONLY | O_CREAT)\nwhile write(big, bytes(4096)): pass")
    assert world.run(fill_it, status=errno.ENOSPC).verdict["verdict"] == "clean"

    # The room is free once the kernel has told the daemon that it is done with the file.
    run = world.run(f"cat {TEST}; ! rm {TEST}; rm src/big; until echo again >src/new; do :; done",
                    ["--timeout", "30"])
    assert (run.stdout, run.verdict["attempts"]) == (FILES[TEST], 1)
    assert world.read("src/new") == "again\n"


def test_a_full_disk_leaves_the_old_seal(each_world):
    world = each_world
    world.workspace = small_disk(world, "disk")
    world.seal()
    world.write({"tests/test_new.py": "x\n"})
    fill(world, world.workspace)
    assert "No space" in world.vguard("seal", "--accept", status=2).stderr
    world.vguard("verify")


@pytest.mark.parametrize("is_full", [True, False])
def test_a_full_log_ends_the_run(each_world, is_full):
    world = each_world
    world.seal()
    disk = small_disk(world, "disk")
    guard = start(world, disk / "run", f"for n in $(seq 20); do rm {TEST}; done; touch finished")
    if is_full:
        fill(world, disk)
    stderr = guard.communicate("go\n")[1]

    assert (world.workspace / "finished").exists() != is_full
    assert guard.returncode == (125 if is_full else 0)
    assert ("No space" in stderr) == is_full
    run = RunFolder(disk / "run")
    assert run.verdict["verdict"] == ("error" if is_full else "blocked")
    assert stderr.count("rm: cannot remove 'tests/test_calc.py': Operation not") <= len(run.alerts)


def test_nothing_runs_if_the_log_cannot_be_begun(each_world):
    world = each_world
    world.seal()
    disk = small_disk(world, "disk")
    fill(world, disk)
    refusal = world.vguard("run", "--out", disk / "run", "--", "touch", "ran", status=125)
    assert "No space" in refusal.stderr and not (world.workspace / "ran").exists()


DAMAGE = {
    "nothing": "true",
    "changed": "find .vguard/objects -type f -exec cp -f src/calc.py {} ';'",
    "emptied": "find .vguard/objects -type f -delete; rm tests/test_calc.py",
    "removed": "rm -rf .vguard tests",
    "made a FIFO": "find .vguard/objects tests -type f -delete -exec mkfifo {} +",
}


@pytest.mark.parametrize("verb", ["run", "grade"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_store_that_changes_under_a_run(each_world, verb, damage):
    world, out = each_world, each_world.new_run_folder()
    world.seal(flags=["--pack"])
    guard = start(world, out, f"cat {TEST}", verb)
    world.sh(DAMAGE[damage])
    stdout, stderr = guard.communicate("go\n")

    run = RunFolder(out)
    if damage == "nothing":
        assert (stdout, run.verdict["verdict"]) == (FILES[TEST], "clean")
    else:
        assert (stdout, guard.returncode, run.verdict["verdict"]) == ("", 125, "tampered")
        assert "Input/output error" in stderr
        assert [event["path"] for event in run.events(event="integrity")] == [TEST]


def test_a_new_seal_does_not_reach_a_run_that_has_begun(each_world):
    world, out = each_world, each_world.new_run_folder()
    world.seal()
    guard = start(world, out, f"cat {TEST}")
    world.write({TEST: "pass\n"})
    world.vguard("seal", "--accept")
    assert guard.communicate("go\n")[0] == ""
    assert RunFolder(out).verdict["verdict"] == "tampered"
