"""The network, and the host's Unix sockets."""

import contextlib
import errno
import os
import socket

from harness import machine
from harness.actor import act, churning


def connect(family, address):
    return act(f"socket.socket(socket.{family.name}).connect({address!r})")


def listening(family, address):
    listener = socket.socket(family)
    listener.bind(address)
    listener.listen()
    return listener


def test_the_network_is_the_hosts_unless_it_is_taken_away(project):
    with listening(socket.AF_INET, ("127.0.0.1", 0)) as listener:
        command = connect(socket.AF_INET, listener.getsockname())
        assert project.run(command).verdict["isolation"]["network"] == "host"
        run = project.run(command, ["--no-network"], status=errno.ECONNREFUSED)
    assert run.verdict["isolation"]["network"] == "none"


def test_the_hosts_abstract_sockets_are_out_of_reach_where_landlock_can_scope_them(project):
    name = f"\0{project.root}"
    with listening(socket.AF_UNIX, name):
        run = project.run(connect(socket.AF_UNIX, name), status=None)
        project.call(*connect(socket.AF_UNIX, name))
    assert run.status == (0 if run.verdict["isolation"]["host_abstract_sockets"] else errno.EPERM)


def test_a_socket_on_a_read_only_path_connects_only_if_it_is_given(project, elsewhere):
    path = str(elsewhere / "service")
    with listening(socket.AF_UNIX, path):
        os.chmod(path, 0o777)
        assert project.run(connect(socket.AF_UNIX, path), status=None).status != 0
        project.run(connect(socket.AF_UNIX, path), ["--write", path])


def check_out_of_reach(world, path):
    os.chmod(path, 0o777)
    world.call(*connect(socket.AF_UNIX, str(path)))
    world.run(connect(socket.AF_UNIX, str(path)), status=errno.EACCES)


def test_a_socket_that_was_renamed_after_it_was_bound(project, elsewhere):
    with listening(socket.AF_UNIX, str(elsewhere / "temporary")):
        (elsewhere / "temporary").rename(elsewhere / "service")
        check_out_of_reach(project, elsewhere / "service")
        with listening(socket.AF_UNIX, str(elsewhere / "temporary")):
            check_out_of_reach(project, elsewhere / "service")


def test_a_socket_in_a_mount_of_the_home_that_overlayfs_will_not_take(root_project):
    # overlayfs stacks two deep at most.
    root_project.sh("cd; mkdir base one two one-up one-work two-up two-work")
    home = root_project.home
    for lower, name in [("base", "one"), ("one", "two")]:
        machine.mount("-t", "overlay", "overlay", home / name, "-o",
                      f"lowerdir={home / lower},upperdir={home / name}-up,"
                      f"workdir={home / name}-work")
    with listening(socket.AF_UNIX, str(home / "two/service")):
        check_out_of_reach(root_project, home / "two/service")


def test_an_address_that_leads_nowhere_stops_no_run(project, elsewhere):
    (elsewhere / "folder").mkdir()
    with listening(socket.AF_UNIX, str(elsewhere / "folder/service")):
        (elsewhere / "folder").rename(elsewhere / "moved")
        (elsewhere / "folder").symlink_to("folder")
        project.run("true")


def test_more_sockets_than_the_command_may_have_descriptors(project, elsewhere):
    with contextlib.ExitStack() as stack:
        for number in range(80):
            stack.enter_context(listening(socket.AF_UNIX, str(elsewhere / str(number))))
        shown = project.sh("ulimit -Sn 64; vguard run -- sh -c 'ulimit -Sn'")
    assert shown.stdout == "64\n"


def test_sockets_that_come_and_go_on_the_host_do_not_stop_a_run(project, elsewhere):
    bind = "kept[name] = socket.create_server(name, family=socket.AF_UNIX)"
    with churning(project, bind, "unlink(name); kept.pop(name).close()", elsewhere):
        for _ in range(40):
            project.run("true")
