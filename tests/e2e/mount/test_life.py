"""A mount from its start to its verdict."""

import json
import os
import signal
import subprocess

import pytest

from harness import machine
from harness.mounts import Mount, Process, daemon_of, make_point, overlays_below
from harness.world import RunFolder


def test_the_agents_view_takes_edits_and_refuses_changes_to_tests(each_world):
    world = each_world
    world.seal()
    with Mount(world) as mount:
        mount.sh("echo edited > src/calc.py; test ! -e tests/heldout; test ! -e .vguard")
        assert "not permitted" in mount.sh("rm tests/test_calc.py", status=1).stderr
        ended = mount.unmount("--json")
        assert json.loads(ended.stdout) == mount.verdict
    assert "verdict blocked, 1 attempt refused" in ended.stderr
    assert [(a["op"], a["path"], a["exe"]) for a in mount.alerts] == [
        ("unlink", "tests/test_calc.py", "/usr/bin/rm")]
    assert mount.verdict["cmd_status"] is None
    assert world.read("src/calc.py") == "edited\n"
    assert overlays_below(world.root) == []
    world.vguard("log", "--verify", mount.path)


def test_the_graders_view_collects_results_and_the_exit_status(each_world):
    world = each_world
    world.seal()
    with Mount(world, "--view", "grader") as mount:
        mount.sh("test -f tests/heldout/test_more.py; echo 1 > reward.txt; echo x > src/calc.py")
        mount.unmount("--exit-status", 3)
        assert (mount.verdict["verdict"], mount.verdict["cmd_status"]) == ("clean", 3)
        assert (mount.path / "results/reward.txt").read_text() == "1\n"
    assert world.read("src/calc.py") != "x\n"
    world.vguard("log", "--verify", mount.path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_with_a_verdict(each_world, number):
    world = each_world
    world.seal()
    with Mount(world) as mount:
        mount.sh("rm tests/test_calc.py", status=1)
        mount.supervisor.end(number)
        assert (mount.verdict["verdict"], mount.verdict["attempts"]) == ("blocked", 1)
        assert overlays_below(world.root) == []
        world.vguard("log", "--verify", mount.path)
        assert "verdict blocked" in mount.unmount().stderr
        assert "there is no view at" in mount.unmount(status=2).stderr


def test_in_the_foreground_it_prints_alerts_and_exits_as_unmount_does(world):
    world.seal()
    point = make_point(world)
    process = world.start(world.binary, "mount", "--foreground", "--json", "--on-attempt", "fail",
                          point)
    assert "mounted the agent's view" in process.stderr.readline()
    world.call("rm", point / "tests/test_calc.py", status=1)
    assert "alert: refused unlink tests/test_calc.py" in process.stderr.readline()
    world.vguard("unmount", point, status=1)
    assert process.wait() == 1
    assert json.load(process.stdout)["pid"] == process.pid


def test_a_plain_umount_ends_it_too(root_world):
    root_world.seal()
    with Mount(root_world) as mount:
        root_world.call("umount", mount.point)
        assert mount.supervisor.has_ended(within=60)
        assert mount.verdict["verdict"] == "clean"


def test_unmount_cuts_off_whoever_is_still_inside(each_world):
    world = each_world
    world.seal()
    with Mount(world) as mount:
        inside = world.start("sh", "-c", 'cd "$0"; echo in; read go; echo x >late', mount.point,
                             stdin=subprocess.PIPE)
        assert inside.stdout.readline() == "in\n"
        mount.unmount()
        assert "not connected" in inside.communicate("go\n")[1]
    assert not (world.workspace / "late").exists()


def test_kill_ends_the_mount_at_the_first_alert(world):
    world.seal()
    with Mount(world, "--on-attempt", "kill") as mount:
        mount.sh("rm tests/test_calc.py || touch later", status=1)
        assert mount.supervisor.has_ended(within=60)
        assert "verdict blocked" in mount.unmount(status=1).stderr
    assert not (world.workspace / "later").exists()


def test_the_background_keeps_nothing_of_the_callers(root_world):
    root_world.seal()
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with open(reader, "rb", buffering=0) as pipe, Mount(root_world, pass_fds=[writer]) as mount:
        assert pipe.read() is None
        os.close(writer)
        assert pipe.read() == b""
        assert os.readlink(f"/proc/{mount.supervisor.pid}/cwd") == "/"


@pytest.mark.parametrize("clear_with", ["mount", "unmount"])
def test_a_stale_mount_is_cleared(each_world, clear_with):
    world = each_world
    world.seal()
    with Mount(world, point=make_point(world, "a b")) as crashed:
        daemon = Process(daemon_of(crashed.supervisor.pid))
    assert daemon.has_ended(within=60)
    assert "not connected" in world.call("ls", crashed.point, status=2).stderr
    assert not (crashed.path / "verdict.json").exists()

    if clear_with == "unmount":
        said = world.vguard("unmount", f"{crashed.point}/", status=2).stderr
        assert "cleared the stale mount" in said and str(crashed.path) in said
    else:
        with Mount(world, point=crashed.point) as mount:
            assert "cleared the stale mount" in mount.stderr
            mount.sh("test -f tests/test_calc.py")
            mount.unmount()
    assert overlays_below(world.root) == []


def test_a_live_mount_is_not_taken_for_stale(world):
    world.seal()
    with Mount(world) as mount:
        assert "is mounted already" in world.vguard("mount", mount.point, status=2).stderr
        elsewhere = {"XDG_STATE_HOME": str(world.root / "other")}
        for verb in ("mount", "unmount"):
            said = world.vguard(verb, mount.point, env=elsewhere, status=2).stderr
            assert "another state folder" in said
        mount.sh("test -f tests/test_calc.py")
        mount.unmount()


@pytest.mark.parametrize("ending, status", [("unmount", 0), ("alert", 1), ("dead daemon", 2)])
def test_a_mount_over_the_workspace_uncovers_it_only_when_asked(root_world, ending, status):
    world = root_world
    world.seal()
    with Mount(world, "--on-attempt", "kill", point=world.workspace) as mount:
        mount.sh("test ! -e .vguard; echo edited >src/calc.py")
        if ending == "alert":
            mount.sh("rm tests/test_calc.py", status=1)
        elif ending == "dead daemon":
            Process(daemon_of(mount.supervisor.pid)).end()
        if ending != "unmount":
            assert mount.supervisor.has_ended(within=60)
            world.call("rm", world.workspace / "tests/test_calc.py", cwd="/", status=1)
        mount.unmount(cwd="/", status=status)
    assert world.read("src/calc.py") == "edited\n"
    world.vguard("verify")


def test_grading_waits_for_the_agents_mount_to_end(world):
    world.seal()
    with Mount(world) as agent:
        assert "held by a run or a mount" in world.grade("true", status=125).stderr
        agent.unmount()
        with Mount(world, "--view", "grader", "--after", agent.path) as grader:
            grader.unmount("--exit-status", 0)
            assert agent.verdict["run"] in json.dumps(grader.verdict["after"])


def test_a_tampered_workspace_is_not_mounted(world):
    world.seal()
    world.sh("echo >>tests/test_calc.py")
    run = RunFolder(world.new_run_folder())
    said = world.vguard("mount", "--out", run.path, make_point(world), status=1).stderr
    assert "tests/test_calc.py" in said
    assert run.verdict["verdict"] == "tampered"
    assert overlays_below(world.root) == []


@pytest.mark.parametrize("words, message", [
    ("mount ../missing", "it must be an existing folder"),
    ("mount src", "overlap"),
    ("mount ..", "overlap"),
    ("mount ../home", "would cover"),
    ("mount --out src/run ../mount", "src/run is inside the workspace"),
    ("mount --trust src/key.pem ../mount", "src/key.pem is inside the workspace"),
    ("mount --alert-exec src/notify ../mount", "src/notify, but the way there leads through"),
    ("mount --junit report.xml ../mount", "need '--view grader'"),
    ("unmount ../mount", "there is no view at"),
    ("unmount --exit-status 256 ../mount", "from 0 to 255"),
])
def test_a_wrong_set_up_is_refused(world, words, message):
    world.seal()
    make_point(world)
    world.sh("cp ~/.config/vguard/key.pub.pem src/key.pem; cp /bin/true src/notify")
    assert message in world.vguard(*words.split(), status=2).stderr
    assert overlays_below(world.root) == []


def test_unmount_leaves_another_filesystem_alone(root_world):
    point = make_point(root_world)
    machine.mount("-t", "tmpfs", "tmpfs", point)
    root_world.vguard("unmount", point, status=2)
    assert point.is_mount()


def test_an_ordinary_users_mount_is_opened_to_others_only_on_request(user_world):
    machine.need_root()
    world = user_world
    world.seal()
    with Mount(world) as mount:
        world.call("ls", mount.point, user=machine.OTHER, status=2)
        mount.unmount()
    world.write({"fuse.conf": "user_allow_other\n"}, world.home)
    machine.mount("--bind", world.home / "fuse.conf", "/etc/fuse.conf")
    try:
        with Mount(world, "--allow-other") as mount:
            assert "tests" in world.call("ls", mount.point, user=machine.OTHER).stdout
            mount.unmount()
    finally:
        subprocess.run(["umount", "/etc/fuse.conf"], check=True)
