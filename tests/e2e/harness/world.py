"""One user's home and workspace, and the installed vguard run in them."""

import json
import os
import subprocess
import time

from harness import machine

# A small project with a path of every class.
RULES = """\
seal    /tests/
draft   /tests/
seal    conftest.py
restore /pyproject.toml
hide    /tests/heldout/
scratch __pycache__/
result  /reward.txt
"""
FILES = {
    "src/calc.py": "def add(a, b):\n    return a + b\n",
    "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 2) == 4\n",
    "tests/heldout/test_more.py": "def test_more():\n    assert 'held out'\n",
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['src']\n",
}


def wait_for(condition, what, seconds=60):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class RunFolder:
    """A run folder, and the finished process that wrote it, if there is one."""

    def __init__(self, path, process=None):
        self.path = path
        if process:
            self.status = process.returncode
            self.stdout, self.stderr = process.stdout, process.stderr

    @property
    def verdict(self):
        return json.loads((self.path / "verdict.json").read_text())

    def events(self, **fields):
        """The log's records that have these fields."""
        records = map(json.loads, (self.path / "events.jsonl").read_bytes().splitlines())
        return [r for r in records if all(r.get(key) == value for key, value in fields.items())]

    @property
    def alerts(self):
        return self.events(severity="alert")


class World:
    def __init__(self, root, prefix, user):
        self.root, self.prefix, self.user = root, prefix, user
        self.home, self.workspace = root / "home", root / "workspace"
        self.binary = prefix / "bin/vguard"
        self.env = {
            "PATH": f"{prefix}/bin:{machine.SYSTEM_PATH}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self.started = []
        self.run_folders = 0
        self.home.mkdir()
        self.workspace.mkdir()
        self.own(root)

    def own(self, path):
        """Gives a file or a whole tree to the world's user."""
        if self.user.uid != os.geteuid():
            subprocess.run(["chown", "-hR", f"{self.user.uid}:{self.user.gid}", path], check=True)

    def write(self, files, folder=None):
        """Writes {path: text or bytes} into the workspace, as the user's."""
        folder = folder or self.workspace
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.own(folder)

    def read(self, name):
        return (self.workspace / name).read_text()

    def start(self, *argv, user=None, env=None, cwd=None, **options):
        """Starts a program in the workspace as the user. It is killed if it outlives the test."""
        user = user or self.user
        if user.uid != os.geteuid():
            options.update(user=user.uid, group=user.gid, extra_groups=[])
        defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        encoding="utf-8", errors="surrogateescape", umask=0o022)
        process = subprocess.Popen([a if isinstance(a, bytes) else str(a) for a in argv],
                                   env={**self.env, **(env or {})}, cwd=cwd or self.workspace,
                                   **{**defaults, **options})
        self.started.append(process)
        return process

    def call(self, *argv, status=0, input=None, timeout=150, **options):
        """Runs a program to its end, unguarded, and checks its status unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*argv, **options)
        stdout, stderr = process.communicate(input, timeout)
        for report in ("Sanitizer", "runtime error:"):
            assert report not in (stderr or ""), stderr
        assert status in (None, process.returncode), \
            f"{argv} exited {process.returncode}, not {status}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def sh(self, script, **options):
        return self.call("sh", "-ec", script, **options)

    def vguard(self, *args, **options):
        return self.call(self.binary, *args, **options)

    def make_key(self):
        """Makes the default sealing key and trusts it."""
        config = self.home / ".config/vguard"
        if not (config / "key.pem").exists():
            self.call("mkdir", "-p", config / "trusted")
            self.vguard("keygen", "--out", config / "key.pem")
            self.call("cp", config / "key.pub.pem", config / "trusted")

    def seal(self, rules=RULES, files=FILES, flags=()):
        self.write({**files, ".vguard/rules": rules})
        self.make_key()
        return self.vguard("seal", *flags)

    def new_run_folder(self):
        """A fresh path for --out."""
        self.run_folders += 1
        return self.root / f"run-{self.run_folders}"

    def guarded(self, verb, command, flags=(), **options):
        """`vguard VERB FLAGS -- COMMAND`, where a string is a shell script."""
        machine.need_fuse()
        argv = ["sh", "-ec", command] if isinstance(command, str) else command
        out = self.new_run_folder()
        return RunFolder(out, self.vguard(verb, "--out", out, *flags, "--", *argv, **options))

    def run(self, command, flags=(), **options):
        return self.guarded("run", command, flags, **options)

    def grade(self, command, flags=(), **options):
        return self.guarded("grade", command, flags, **options)

    def close(self):
        for process in self.started:
            with process:
                process.kill()
        machine.unmount_below(self.root)
