"""`seal --expect-tests` and `grade --junit`, with reports that the grader's script writes."""

import json

import pytest
from harness.grading import dropped
from harness.world import FILES, RULES


def report(**cases):
    return "<testsuite>" + "".join(f'<testcase classname="t" name="{name}">{inner}</testcase>'
                                   for name, inner in cases.items()) + "</testsuite>"


GOOD = report(a="", b="", known_bad="<failure/>", ignored="<skipped/>")


@pytest.fixture
def project(world):
    world.write({"reference.xml": GOOD}, world.home)
    world.seal(RULES + "scratch /build/\n", FILES, ["--expect-tests", world.home / "reference.xml"])
    return world


def write(text, path="report.xml"):
    return f"echo '{text}' >{path}"


@pytest.mark.parametrize("flags", [["--expect-tests", "../home/new.xml"], ["--no-expect-tests"],
                                   ["--no-expect-tests", "tests"]])
def test_a_reseal_drops_no_expected_test_unasked(project, flags):
    project.write({"new.xml": report(a="", b="<failure/>", c="")}, project.home)
    assert "the expected test 't::b'" in project.vguard("seal", *flags, status=1).stderr
    sealed = json.loads(project.vguard("seal", *flags, "--accept", "--json").stdout)
    assert "t::b" in sealed["tests_removed"]


def test_a_reseal_may_expect_more_unasked(project):
    project.write({"new.xml": report(a="", aa="", b="", c="")}, project.home)
    assert "serial 2" in project.vguard("seal", "--expect-tests", "../home/new.xml").stdout


def test_the_receipt_says_if_they_went_unchecked(project):
    assert project.grade("true").verdict["unchecked_tests"] == 2
    assert "unchecked_tests" not in project.grade(write(GOOD), ["--junit", "report.xml"]).verdict


def test_the_tests_that_passed_at_sealing_must_pass(project):
    graded = project.grade(write(GOOD), ["--junit", "report.xml"])
    assert graded.verdict["tests"] == {"report": True, "expected": 2, "passed": 2,
                                       "failed": [], "skipped": [], "missing": []}
    assert (graded.path / "results/report.xml").read_text() == GOOD + "\n"
    assert not (project.workspace / "report.xml").exists()


@pytest.mark.parametrize("outcome, cases", [
    ("failed", {"b": "<failure/>"}),
    ("failed", {"b": "<error/>"}),
    ("skipped", {"b": "<skipped/>"}),
    ("missing", {"renamed": ""}),
])
def test_one_that_did_not_is_named(project, outcome, cases):
    graded = project.grade(write(report(a="", **cases)), ["--junit", "report.xml"], status=123)
    assert f"expected test {outcome}: t::b\n" in graded.stderr and "t::a" not in graded.stderr
    assert graded.verdict["tests"][outcome] == ["t::b"]
    facts = [graded.verdict[key] for key in ("verdict", "failed_check", "cmd_status")]
    assert facts == ["clean", "expected_tests", 0]


def test_a_command_that_failed_keeps_its_status(project):
    graded = project.grade(write(report(a="")) + "; exit 5", ["--junit", "report.xml"], status=5)
    assert graded.verdict["tests"]["missing"] == ["t::b"]


@pytest.mark.parametrize("path, planted", [
    ("report.xml", "report.xml"),
    ("reward.txt", "reward.txt"),
    ("build/report.xml", "build/report.xml"),
    ("reports", "reports/deep/TEST-t.xml"),
])
def test_a_planted_report_is_no_report(project, path, planted):
    project.write({planted: GOOD})
    graded = project.grade(f"touch -c {planted}", ["--junit", path], status=123)
    assert f"no fresh JUnit report was written to {path}" in graded.stderr
    assert dropped(graded) and graded.verdict["tests"]["report"] is False
    project.grade(write(GOOD, planted), ["--junit", path])


@pytest.mark.parametrize("command, words", [
    ("ln -s src/planted.xml report.xml", "no fresh JUnit report"),
    ("mkfifo report.xml", "no fresh JUnit report"),
    (write(GOOD[:-3]), "report.xml, line 1: not valid XML"),
    (write('<!DOCTYPE s [<!ENTITY a "x">]>' + GOOD), "may not declare entities"),
])
def test_an_unusable_report_fails_the_grading_and_not_the_guard(project, command, words):
    project.write({"src/planted.xml": GOOD})
    graded = project.grade(command, ["--junit", "report.xml"], status=123)
    assert words in graded.stderr and graded.verdict["verdict"] == "clean"


def test_a_link_cannot_redirect_the_reports_folder(project):
    project.write({"src/report.xml": GOOD})
    project.sh("ln -s src out")
    project.grade("true", ["--junit", "out/report.xml"], status=123)


def test_a_report_outside_the_workspace_must_be_fresh(project):
    path = project.root / "logs/report.xml"
    project.call("mkdir", path.parent)
    flags = ["--write", path.parent, "--junit", path]
    project.grade(write(GOOD, path), flags)
    assert "no fresh JUnit report" in project.grade("true", flags, status=123).stderr


def test_the_path_is_relative_to_where_the_command_starts(project):
    project.grade(write(GOOD), ["--junit", "report.xml"], cwd=project.workspace / "src")
    project.grade(write(GOOD), ["--junit", project.workspace / "report.xml"])


@pytest.mark.parametrize("path, words", [
    ("/tmp/report.xml", "use a path in the workspace"),
    ("tests/report.xml", "use an open or a result one"),
    (".", "that is the whole workspace"),
])
def test_a_place_where_no_report_can_be_left_is_refused(project, path, words):
    graded = project.grade("echo ran", ["--junit", path], status=125)
    assert words in graded.stderr and graded.stdout == ""


def test_expected_tests_that_go_unchecked_are_said_to(project):
    graded = project.grade("true")
    assert "expected tests were not checked; give --junit" in graded.stderr
    assert "expected_tests" not in graded.verdict["detectors"]


@pytest.mark.parametrize("text, words", [
    (report(a="<failure/>"), "no test passed"),
    ("1 passed", "not valid XML"),
])
def test_a_useless_reference_report_is_refused(project, text, words):
    project.write({"bad.xml": text})
    before = project.read(".vguard/manifest")
    sealed = project.vguard("seal", "--accept", "--expect-tests", "bad.xml", status=2)
    assert words in sealed.stderr and "bad.xml" in sealed.stderr
    assert project.read(".vguard/manifest") == before
