"""The man pages, the AppArmor profile and the systemd unit, each checked by its own program."""

import re

import pytest
from harness import machine
from harness.manual import examples
from harness.mounts import make_point, overlays_below
from harness.world import RunFolder

pytestmark = pytest.mark.unsanitized

UNIT = "lib/systemd/system/vguard-mount@.service"


def render(world, page):
    text = world.call(machine.need_program("mandoc"), "-Tascii", "-Owidth=1000", page).stdout
    return re.sub(".\b", "", text)


def test_the_man_pages_are_well_formed_and_none_is_missing(world):
    command = world.prefix / "share/man/man1/vguard.1"
    named = set(re.findall(r"(vguard-\w+)\(5\)", render(world, command)))
    formats = list(world.prefix.glob("share/man/man5/*"))
    assert {page.stem for page in formats} == named and len(named) == 4
    world.call("mandoc", "-Tlint", "-Wwarning", command, *formats)
    for page in [command, *formats]:
        checked = world.call(machine.need_program("man"), "--warnings", "--local-file", page,
                             env={"MANWIDTH": "80"})
        assert checked.stderr == ""
        text = render(world, page)
        assert f"{page.stem} - " in text and "](" not in text and "|---" not in text


def test_the_commands_page_has_every_verb_and_option(world):
    page = render(world, world.prefix / "share/man/man1/vguard.1")
    _, *parts = re.split(r"^   vguard (\w+) \[OPTION.*$", page, flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2]))
    assert set(sections) == set(re.findall(r"^  (\w+)  ", world.vguard("--help").stdout, re.M))
    for verb, section in sections.items():
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", world.vguard(verb, "--help").stdout, re.M)
        assert options and set(options) <= set(re.findall(r"--[\w-]+", section)), verb


def test_the_apparmor_profile_compiles(world):
    parser = machine.need_program("apparmor_parser")
    profile = (world.prefix / "share/vguard/vguard.apparmor").read_text()
    assert "\n  userns,\n" in profile
    if int(re.search(r"\d+", world.call(parser, "--version").stdout)[0]) < 4:
        # An older parser can check all but the rule that it does not know.
        profile = profile.replace("abi/4.0", "abi/3.0").replace("  userns,\n", "")
    compile_only = [parser, "--skip-kernel-load", "--skip-cache", "--base", "/etc/apparmor.d"]
    world.call(*compile_only, input=profile)
    assert world.call(*compile_only, "--names", input=profile).stdout == "vguard\n"
    world.call(*compile_only, input=profile.replace("unconfined", "unconfused"), status=1)


def test_systemd_accepts_the_unit(root_world):
    analyze = machine.need_program("systemd-analyze")
    unit = (root_world.prefix / UNIT).read_text()

    def complaints(text):
        root_world.write({"vguard-mount@.service": text})
        return root_world.call("unshare", "--mount", "sh", "-ec", f"""
            mount --bind {root_world.prefix}/bin /usr/local/bin
            mount -t tmpfs -o size=1m tmpfs /run
            {analyze} verify --man=no ./vguard-mount@parser.service || echo failed >&2""",
                               status=0).stderr

    assert complaints(unit) == ""
    assert "Tpye" in complaints(unit.replace("Type=", "Tpye="))
    assert "failed" in complaints(unit.replace("ExecStart=vguard", "ExecStart=vguard-absent"))


def test_the_units_commands_serve_the_pages_example(root_world):
    machine.need_fuse()
    world = root_world
    world.workspace = world.root / "tasks/parser"
    world.seal()
    world.sh(f"mkdir {world.root}/keys; mv ~/.config/vguard/key.pub.pem "
             f"{world.root}/keys/release.pub.pem; rm -r ~/.config")
    point = make_point(world, "views/parser")
    (conf,) = examples("install.md", "A lasting mount under systemd", "ini")
    unit = dict(re.findall(r"^(\w+)=(.*)$", (world.prefix / UNIT).read_text(), re.M))
    settings = [*conf.replace("/srv", str(world.root)).splitlines(),
                unit["Environment"].replace("/var/lib", str(world.root / "state"))]
    del world.env["HOME"]

    def execute(key):
        world.call("env", *settings, "sh", "-c", unit[key].replace("%i", "parser"), cwd="/")

    execute("ExecStart")
    try:
        world.sh(f"! rm {point}/tests/test_calc.py")
    finally:
        execute("ExecStop")
    (run,) = map(RunFolder, world.root.glob("state/vguard/runs/*"))
    assert run.verdict["labels"] == {"unit": "parser", "team": "parsers"}
    assert (run.verdict["attempts"], overlays_below(world.root)) == (1, [])
