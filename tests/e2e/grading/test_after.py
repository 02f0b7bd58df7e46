"""`--after`: a grading that is tied to the agent's run."""

import hashlib

import pytest
from harness.grading import dropped


def test_the_receipts_are_linked(each_project):
    run = each_project.run("! rm tests/test_calc.py")
    graded = each_project.grade(f"! cat {run.path}/events.jsonl", ["--after", run.path])
    receipt = hashlib.sha256((run.path / "receipt.dsse.json").read_bytes()).hexdigest()
    assert graded.verdict["after"] == {"run": run.verdict["run"], "receipt": f"sha256:{receipt}",
                                       "verdict": "blocked", "attempts": 1}
    assert "the verdict of the agent's run was blocked" in graded.stderr


@pytest.mark.parametrize("damage, verdict, words", [
    ("sed -i /refused/d {run}/events.jsonl", "tampered", "events.jsonl"),
    ("sed -i s/blocked/clean/ {run}/verdict.json", "tampered", "not the verdict that was signed"),
    ("rm {run}/receipt.dsse.json", "error", "incomplete"),
    ("rm -r {run}", "error", "No such file"),
    ("echo >>tests/test_calc.py; vguard seal --accept", "error", "that run's manifest was"),
])
def test_a_run_that_does_not_check_out_is_not_graded(project, damage, verdict, words):
    run = project.run("! rm tests/test_calc.py")
    project.sh(damage.format(run=run.path))
    graded = project.grade("echo ran", ["--after", run.path], status=125)
    assert (graded.verdict["verdict"], graded.stdout) == (verdict, "")
    assert f"--after {run.path}" in graded.stderr and words in graded.stderr


@pytest.mark.parametrize("flags, status", [([], 0), (["--max-files", "1"], 123)])
def test_a_grading_cannot_pass_for_the_agents_run(project, flags, status):
    earlier = project.grade("true", flags, status=status)
    graded = project.grade("true", ["--after", earlier.path], status=125)
    assert "that is a grading's run folder" in graded.stderr


def test_another_hosts_run_needs_its_key(project):
    state = project.root / "other-host"
    run = project.run("true", env={"XDG_STATE_HOME": str(state)})
    project.grade("true")
    assert "--host-key" in project.grade("true", ["--after", run.path], status=125).stderr
    project.grade("true", ["--after", run.path, "--host-key", state / "vguard/host.pub.pem"])


@pytest.mark.parametrize("flag", ["--write", "--home"])
def test_what_the_agent_could_write_elsewhere_is_kept_from_the_grader(each_project, flag):
    cache = each_project.root / "cache"
    each_project.call("mkdir", cache)
    target = "$HOME" if flag == "--home" else cache
    run = each_project.run(f"echo planted >{target}/file; ln -s {cache}/file link", [flag, cache])
    assert each_project.grade(["cat", cache / "file"]).stdout == "planted\n"

    after = ["--after", run.path]
    graded = each_project.grade(f"! cat {cache}/file", after)
    assert f"{cache} is masked" in graded.stderr and dropped(graded) == {"link": "link"}
    for shown in ("--write", "--temp", "--home"):
        refused = each_project.grade("true", [*after, shown, cache], status=125)
        assert "give the grader a place of its own" in refused.stderr


def test_a_further_tree_of_the_agents_run_cannot_be_forgotten(project):
    tool = project.root / "tool"
    project.write({"lib/code": "signed\n", ".vguard/rules": "restore /lib/\n"}, tool)
    project.vguard("seal", "-C", tool)
    after = ["--after", project.run(f"echo edited >{tool}/lib/code", ["--guard", tool]).path]
    read = ["cat", tool / "lib/code"]
    assert project.grade(read).stdout == "edited\n"
    assert "give that folder to --guard again" in project.grade(read, after, status=125).stderr
    assert project.grade(read, [*after, "--guard", tool]).stdout == "signed\n"
    assert project.grade(read, [*after, "--mask", tool], status=1).stdout == ""
    for shown in ("--write", "--temp", "--device"):
        refused = project.grade(read, [*after, "--mask", tool, shown, tool / "lib"], status=125)
        assert "give the grader a place of its own" in refused.stderr
