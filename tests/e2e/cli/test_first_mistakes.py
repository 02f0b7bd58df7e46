"""What a newcomer gets wrong is said, with the next step."""

import pytest

from harness.world import RULES

UNSEALED = "has edits that are not signed"


@pytest.mark.parametrize("rules, differs", [
    (RULES + "hide /src/\n", True),
    (RULES + "use node\n", True),
    (RULES + "sael /src/\n", True),
    (RULES.replace("draft   /tests/\n", ""), True),
    ("# A comment.\n" + RULES.replace("    ", "\t"), False),
])
def test_rules_that_were_edited_and_not_sealed(world, rules, differs):
    world.seal()
    world.write({".vguard/rules": rules})
    for shown in (world.vguard("verify"), world.vguard("explain", "src"), world.run("true"),
                  world.grade("true")):
        assert (UNSEALED in shown.stderr) == differs


def test_the_workspaces_rules_for_a_bundle_elsewhere(world):
    bundle = ["--bundle", world.root / "bundle"]
    world.seal(flags=bundle)
    assert world.vguard("verify", *bundle).stderr == ""
    world.sh("echo hide /src/ >>.vguard/rules")
    assert UNSEALED in world.vguard("verify", *bundle).stderr


def test_presets_and_links_are_no_unsealed_edit(world):
    world.write({"tests/test_a.py": "", "data": "", "package.json": "{}", "Cargo.toml": ""})
    world.sh("git init -q; ln -s ../data tests/data; vguard init")
    assert world.vguard("verify").stderr == ""


def test_init_within_a_workspace(world):
    world.seal()
    inner = world.workspace / "tests"
    assert f"in the workspace {world.workspace}" in world.vguard("init", cwd=inner, status=2).stderr
    assert not (inner / ".vguard").exists()
    world.vguard("init", "-C", ".", cwd=inner)


@pytest.mark.parametrize("verb", ["seal", "sign"])
@pytest.mark.parametrize("key, exposed", [("key.pem", True), ("../key.pem", False)])
def test_a_private_key_in_the_workspace(world, verb, key, exposed):
    world.seal()
    world.vguard("keygen", "--out", key)
    assert ("an agent can read it" in world.vguard(verb, "--key", key).stderr) == exposed


def test_a_seal_by_a_key_that_is_not_trusted_here(world):
    assert "trusted" not in world.seal().stderr
    world.vguard("keygen", "--out", "../other.pem")
    assert "as --trust" in world.vguard("seal", "--key", "../other.pem").stderr


@pytest.mark.parametrize("command, status, words", [
    ("python3 -m pytest", 127, "or a whole line to 'sh -c'"),
    ("pytets", 127, "put its folder in PATH"),
    ("./pyproject.toml", 126, "Permission denied"),
])
def test_a_command_that_cannot_start(world, command, status, words):
    world.seal()
    run = world.run([command], status=status)
    assert words in run.stderr and run.verdict["not_started"]
    assert "not_started" not in world.run(f"exit {status}", status=status).verdict


def test_the_last_line_names_a_failed_check(world):
    world.seal()
    last = world.grade("true", ["--junit", "report.xml"], status=123).stderr.splitlines()[-1]
    assert "exited 0, but the check 'expected_tests' failed" in last


def test_a_home_in_the_workspace(world):
    world.seal()
    assert "where the rules decide" in world.run("true", ["--home", ".home"], status=125).stderr
