"""Edits made to the real folder show inside, however much the kernel had cached."""

import os
import shutil
import signal
import time

import pytest

from harness import overlay
from harness.mounts import Process
from harness.world import wait_for

EDITS = {
    "write": "echo longer text >src/deep/file",
    "same size, time": "cd src/deep; cp -p file ../../was; echo ABC >file; touch -r ../../was file",
    "create": "echo new >src/deep/absent",
    "remove": "rm src/deep/file",
    "replace": "echo other >next; mv next src/deep/file",
    "chmod": "chmod 600 src/deep/file; chmod 700 src/deep",
    "relink": "ln -sfn nowhere src/link",
    "relink, same size, time":
        "cp -a src/link was; rm src/link; ln -s CALC.py src/link; touch -hr was src/link",
    "move a folder": "mv src/deep src/moved",
    "make a folder anew": "rm -r src/deep; mkdir src/deep; echo again >src/deep/absent",
    "folder to file": "rm -r src/deep; echo file >src/deep",
    "through a link from elsewhere": "echo more >>../elsewhere",
}
NAMES = ["src", "src/deep", "src/deep/file", "src/deep/absent", "src/link", "src/moved",
         "src/moved/file", "src/linked"]


def describe(path):
    try:
        status = path.lstat()
        content = (os.readlink(path) if path.is_symlink() else
                   sorted(os.listdir(path)) if path.is_dir() else path.read_text())
        return status.st_mode, status.st_size, status.st_mtime_ns, content
    except OSError as error:
        return error.errno


def picture(top):
    return [describe(top / name) for name in NAMES]


@pytest.fixture
def mount(world):
    world.seal()
    world.sh("mkdir src/deep; echo abc >src/deep/file; ln -s calc.py src/link;"
             "echo linked >src/linked; ln src/linked ../elsewhere")
    with overlay.mounted(world) as made:
        yield made


@pytest.mark.threads
@pytest.mark.parametrize("watching", [False, True], ids=["timeouts", "watched"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows(mount, edit, watching):
    if watching:
        overlay.start_watching(mount)
    before = picture(mount.point)
    assert before == picture(mount.world.workspace)
    mount.world.sh(EDITS[edit])
    after = picture(mount.world.workspace)
    assert after != before
    # The kernel would keep a watched folder for a day. The margin is for a loaded machine.
    wait_for(lambda: picture(mount.point) == after, "the edit to show", seconds=10)


def test_a_link_that_was_read_between_two_changes(mount):
    real, shown = (top / "src/link" for top in (mount.world.workspace, mount.point))

    def relink(text):
        real.unlink()
        real.symlink_to(text)

    shown.lstat()
    relink("CALC.py")
    os.readlink(shown)
    relink("calc.py")
    wait_for(lambda: os.readlink(shown) == "calc.py", "the edit to show", seconds=10)


def test_a_folder_made_anew_is_watched_anew(mount):
    overlay.start_watching(mount)
    real = mount.world.workspace
    for text in ("one", "three", "eleven"):
        shutil.rmtree(real / "src/deep")
        (real / "src/deep").mkdir()
        for name in ("file", "absent"):
            (real / "src/deep" / name).write_text(text)
            wait_for(lambda: picture(mount.point) == picture(real), "the edit to show", seconds=10)


def test_edits_show_after_more_of_them_than_can_be_queued(mount):
    overlay.start_watching(mount)
    picture(mount.point)
    real, daemon = mount.world.workspace, Process(int(mount.daemon.name))
    signal.pidfd_send_signal(daemon.handle.fileno(), signal.SIGSTOP)
    try:
        for number in range(17000):
            os.link(real / "pyproject.toml", real / f"flood-{number}")
        mount.world.sh(f"{EDITS['write']}; {EDITS['create']}; {EDITS['relink']}")
    finally:
        signal.pidfd_send_signal(daemon.handle.fileno(), signal.SIGCONT)
    wait_for(lambda: picture(mount.point) == picture(real), "the edits to show")


def test_an_open_file_sees_what_is_appended(mount):
    overlay.start_watching(mount)
    with open(mount.point / "src/deep/file") as follower:
        assert follower.read() == "abc\n"
        mount.world.sh("echo more >>src/deep/file")
        assert wait_for(follower.read, "the new line", seconds=10) == "more\n"


def test_an_ordinary_users_run_sees_edits_too(user_world):
    user_world.seal()
    process = user_world.start(user_world.binary, "run", "--", "sh", "-c", """
        for i in $(seq 50); do stat -f . >/dev/null; done
        test ! -e src/go && echo ready && until test -e src/go; do sleep 0.02; done""")
    assert process.stdout.readline() == "ready\n"
    user_world.sh("touch src/go")
    assert process.wait(30) == 0


def test_a_watched_tree_stays_cached_past_the_short_timeout(root_world):
    root_world.seal()
    root_world.write({f"src/many/{number}": "" for number in range(200)})
    with overlay.mounted(root_world) as mount:
        overlay.start_watching(mount)
        mount.sh("ls -l src/many")
        time.sleep(1)
        before = overlay.count_of(mount, "io", "syscr")
        mount.sh("find src/many -size +1")
        assert overlay.count_of(mount, "io", "syscr") - before < 20
