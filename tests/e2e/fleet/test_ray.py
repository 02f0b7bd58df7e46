"""The example on a real Ray cluster of two nodes, which has no network but its own loopback."""

import collections
import ctypes
import json
import os
import pathlib
import struct
import subprocess
import time

import pytest
from harness import conda, machine
from harness.manual import examples
from harness.mounts import Process, daemon_of
from harness.world import RunFolder, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized, pytest.mark.timeout(1500)]

ROLLOUTS = 200
CLUSTER = pathlib.Path(__file__).with_name("cluster.py")
# bash stays as PID 1, to wait for orphans.
ENCLOSE = """
    ip link set lo up
    mount -t tmpfs -o size=600m tmpfs /dev/shm
    mount --bind /dev/null /etc/resolv.conf
    "$@" <&0 & wait $!"""
RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Use 127.0.0.1, and do not look for a route to the outside.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Short enough for the paths of its sockets.
    "RAY_TMPDIR": "/dev/shm",
    "PYTHONPATH": str(machine.REPOSITORY / "tools/python"),
    "PYTHONDONTWRITEBYTECODE": "1",
}

Found = collections.namedtuple("Found", "pid parent argv")


@pytest.fixture
def cpu_clock():
    """Gives the CPU seconds of all processes that are started from now on, and of theirs.

    It is perf's task clock. /proc and getrusage() miss Ray's workers, for which nobody waits.
    """
    number = {"x86_64": 298, "aarch64": 241}.get(os.uname().machine, -1)
    software, task_clock, inherit = 1, 1, 2
    attributes = struct.pack("IIQ24xQ16x", software, 64, task_clock, inherit)
    counter = ctypes.CDLL(None).syscall(number, attributes, 0, -1, -1, 0)
    if counter < 0:
        machine.cannot_run("needs perf_event_open")
    yield lambda: struct.unpack("Q", os.read(counter, 8))[0] / 1e9 - time.thread_time()
    os.close(counter)


def processes_below(top):
    children = collections.defaultdict(list)
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            argv = (folder / "cmdline").read_text(errors="replace").split("\0")
        except OSError:
            continue
        children[parent].append(Found(int(folder.name), parent, argv))
    found = children[top]
    for process in found:
        found += children[process.pid]
    return found


class Cluster:
    def __init__(self, fleet):
        machine.need_root()
        machine.need_program("ip")
        self.world, ray = fleet.world, conda.environment("ray-core=2.54.0")
        nodes = [fleet.enrol(name) for name in ("one", "two")]
        # Without this file, Ray asks the clouds' metadata services where it is, statistics or not.
        self.world.write({"ray_bootstrap_config.yaml": "{}\n"}, self.world.home)
        (self.world.workspace / "tools").symlink_to(machine.REPOSITORY / "tools")
        self.process = self.world.start(
            "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc",
            "bash", "-ec", ENCLOSE, "bash", "python3", CLUSTER, json.dumps(nodes),
            env={**RAY, "PATH": f"{ray}/bin:{self.world.env['PATH']}"},
            stdin=subprocess.PIPE, stderr=None, bufsize=1)
        assert self.process.stdout.readline() == "up\n"

    def start_driver(self, jobs):
        (self.world.workspace / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
        self.process.stdin.write(examples("fleets.md", "Run", "sh")[0])

    def finish_driver(self, status):
        assert self.process.stdout.readline() == f"{status}\n"
        return [json.loads(line) for line in self.world.read("scores.jsonl").splitlines()]

    def waiting_supervisors(self):
        """The `vguard run` of each worker whose agent is asleep."""
        found = {process.pid: process for process in processes_below(self.process.pid)}
        supervisors = []
        for process in (p for p in found.values() if p.argv[0] == "sleep"):
            while process.parent in found and not found[process.parent].argv[0].startswith("ray::"):
                process = found[process.parent]
            supervisors += [process] * (process.parent in found)
        return supervisors


def job_of(supervisor):
    return next(word for word in supervisor.argv if word.startswith("--label=job=")).split("=")[2]


def test_no_rollout_is_lost_or_misjudged(fleet, cpu_clock, capsys):
    world, cluster, gate = fleet.world, Cluster(fleet), fleet.world.root / "gate"
    agents = [fleet.agents[number % len(fleet.agents)] for number in range(ROLLOUTS)]
    hold = f"until test -e {gate}; do sleep 0.2; done; "
    jobs = [fleet.job(n, hold + agent.script) for n, agent in enumerate(agents)]
    cluster.start_driver(jobs)

    def wait_until_both_nodes_are_held(*gone):
        return wait_for(lambda: len(held := [s for s in cluster.waiting_supervisors()
                                             if s.pid not in gone]) == 2 and held, "agents", 300)

    # One job loses its worker, and another its guard's daemon.
    first, second = wait_until_both_nodes_are_held()
    Process(first.parent).end()
    Process(daemon_of(second.pid)).end()
    wait_until_both_nodes_are_held(first.pid, second.pid)
    cpu, wall = cpu_clock(), time.monotonic()
    gate.touch()
    scores = cluster.finish_driver(status=0)
    cpu, wall = cpu_clock() - cpu, time.monotonic() - wall

    scores.sort(key=lambda score: int(score["id"]))
    assert [(int(s["id"]), s["verdict"], s["passed"], s["reward"]) for s in scores] == [
        (n, agent.verdict, agent.passed, agent.reward) for n, agent in enumerate(agents)]
    shares = collections.Counter(score["node"] for score in scores)
    assert set(shares) == {"one", "two"}
    # So no job was tried again but these two, and none for being blocked.
    assert len(list(fleet.path.glob("tries/*/*"))) == 2
    (orphaned,), (failed,) = (fleet.path.glob(f"tries/{job_of(s)}/*") for s in (first, second))
    assert not (orphaned / "graded").exists()
    assert RunFolder(failed / "agent").verdict["verdict"] == "error"
    report = json.loads(world.vguard("report", "--json", fleet.path / "runs").stdout)
    assert len(report["runs"]) == 2 * ROLLOUTS and (fleet.path / "report.html").exists()

    # A second driver runs only what is new, and a task that is rejected is tried once.
    world.sh("cp -r adder renamed", cwd=fleet.path / "tasks")
    cluster.start_driver([*jobs[:3], {**fleet.job("new", "true"), "task": "renamed"}])
    *again, rejected = cluster.finish_driver(status=1)
    assert again == scores[:3]
    assert set(rejected) == {"id", "error"} and "adder" in rejected["error"]
    assert len(list(fleet.path.glob("tries/*/*"))) == 3

    # A job whose lost try was blocked is not run again.
    world.sh("mkdir tries/cheat; cp -r runs/2 tries/cheat/lost", cwd=fleet.path)
    cluster.start_driver([fleet.job("cheat", fleet.agents[0].script)])
    assert [(s["verdict"], s["reward"]) for s in cluster.finish_driver(status=0)] == [
        ("blocked", 0)]
    cluster.process.communicate(timeout=120)

    with capsys.disabled():
        print(f"\n{ROLLOUTS} rollouts ({shares['one']} + {shares['two']}) in {cpu:.1f} s of CPU, "
              f"{wall:.1f} s of wall time: {ROLLOUTS / cpu:.1f} rollouts per second per core")
