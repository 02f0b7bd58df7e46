"""Whom vguard believes, and what it says when it does not."""

import hashlib
import json
import shutil

import pytest

from harness import signing
from harness.signing import keygen, policy, public, refusal, seal, sign, trust, verify
from harness.world import wait_for

OTHER_DIGEST = "sha256:" + "ab" * 32


@pytest.fixture
def sealed(world):
    """The task 'parser', sealed by alice at serial 1."""
    world.ids = {name: keygen(world, name) for name in ("alice", "bob")}
    seal(world, "alice", "--name", "parser")
    manifest = (world.workspace / ".vguard/manifest").read_bytes()
    world.pin = "sha256:" + hashlib.sha256(manifest).hexdigest()
    return world


def demands(world):
    """For each reason: words of its message, and the same demand as policy fields and as flags."""
    return {
        "too_few_signers": ("1 of the 2", {"threshold": 2}, ["--threshold", 2]),
        "wrong_name": ("for 'parser', not for 'lexer'", {"name": "lexer"}, ["--name", "lexer"]),
        "rolled_back": ("rolled back", {"min_serial": 2}, ["--min-serial", 2]),
        "pin_mismatch": ("not the pinned", {"pin": OTHER_DIGEST}, ["--pin", OTHER_DIGEST]),
        "revoked_key": (f"revoked key {world.ids['alice']}", {"revoked_keys": [world.ids["alice"]]},
                        ["--revoke-key", public(world, "alice")]),
        "revoked_manifest": (f"{world.pin} is revoked", {"revoked_manifests": [world.pin]},
                             ["--revoke-manifest", world.pin]),
    }


def test_a_second_flag_does_not_lift_the_first(sealed):
    lax = policy(sealed, ["alice"])
    for flags in (lax, ["--threshold", 2, "--threshold", 1], ["--min-serial", 2, "--min-serial", 1],
                  ["--name", "lexer", "--name", "parser"],
                  ["--pin", OTHER_DIGEST, "--pin", sealed.pin]):
        sealed.vguard("verify", *lax, *flags[2:])
        answer = sealed.vguard("verify", *lax, *flags, status=2)
        assert f"{flags[0]} was given twice" in answer.stderr


def test_a_seal_that_meets_every_demand_is_believed(sealed):
    report = verify(sealed, *policy(
        sealed, ["alice", "bob"], threshold=1, name="parser", min_serial=1, pin=sealed.pin,
        revoked_keys=["bob.pub.pem"], revoked_manifests=[OTHER_DIGEST]))
    assert (report["ok"], report["reason"], report["signers"]) == (True, None, ["alice"])
    assert (report["name"], report["serial"], report["manifest"]) == ("parser", 1, sealed.pin)


def test_each_unmet_demand_has_its_reason_as_a_field_and_as_a_flag(sealed):
    for reason, (words, fields, flags) in demands(sealed).items():
        for given in (policy(sealed, ["alice", "bob"], **fields),
                      [*trust(sealed, "alice", "bob"), *flags]):
            assert refusal(sealed, *given) == reason
            assert words in sealed.vguard("verify", *given, status=1).stderr


def test_a_wrong_key_is_told_from_a_bad_signature(sealed):
    report = verify(sealed, *trust(sealed, "bob"), status=1)
    assert report["reason"] == "untrusted_key" and sealed.ids["alice"] in report["message"]
    assert "no key is trusted" in verify(sealed, status=1)["message"]

    envelope = signing.envelope_of(sealed)
    earlier = json.loads(envelope.read_text())
    seal(sealed, "alice", "--name", "lexer")
    envelope.write_text(json.dumps({**earlier,
                                    "payload": json.loads(envelope.read_text())["payload"]}))
    report = verify(sealed, *policy(sealed, ["alice"]), status=1)
    assert report["reason"] == "bad_signature" and "by alice does not match" in report["message"]


def test_a_seal_expires_and_can_be_renewed(sealed):
    seal(sealed, "alice", "--expires", "2s")
    wait_for(lambda: not verify(sealed, *trust(sealed, "alice"), status=None)["ok"], "the expiry")
    assert refusal(sealed, *trust(sealed, "alice")) == "expired"
    seal(sealed, "alice", "--expires", "2999-01-01")
    report = verify(sealed, *trust(sealed, "alice"))
    assert (report["serial"], report["expires"]) == (3, "2999-01-01T00:00:00Z")


@pytest.mark.parametrize("verb", ["run", "grade"])
def test_nothing_runs_under_a_seal_that_is_not_believed(sealed, verb):
    flags = trust(sealed, "alice")
    assert sealed.guarded(verb, "echo ran", [*flags, "--pin", sealed.pin]).stdout == "ran\n"
    for words, _, demand in demands(sealed).values():
        run = sealed.guarded(verb, "echo ran", [*flags, *demand], status=125)
        assert (run.stdout, run.verdict["verdict"]) == ("", "tampered")
        assert words in run.stderr


def test_one_key_counts_once_however_often_it_appears(sealed):
    shutil.copy(public(sealed, "alice"), public(sealed, "twin"))
    sealed.call("openssl", "pkey", "-pubin", "-in", public(sealed, "alice"), "-ec_conv_form",
                "compressed", "-out", public(sealed, "short"))
    envelope = json.loads(signing.envelope_of(sealed).read_text())
    envelope["signatures"] *= 3
    signing.envelope_of(sealed).write_text(json.dumps(envelope))
    flags = policy(sealed, ["alice", "twin", "short"], threshold=2)
    assert refusal(sealed, *flags) == "too_few_signers"


def test_trust_comes_from_the_users_folder_unless_it_is_given(sealed):
    folder = sealed.home / ".config/vguard/trusted"
    folder.mkdir(parents=True)
    shutil.copy(public(sealed, "alice"), folder)
    assert verify(sealed)["signers"] == [str(folder / "alice.pub.pem")]
    assert refusal(sealed, *trust(sealed, "bob")) == "untrusted_key"
    assert refusal(sealed, *policy(sealed, ["bob"])) == "untrusted_key"


def test_trust_never_comes_from_the_workspace(sealed):
    shutil.copy(public(sealed, "alice"), sealed.workspace)
    sealed.write({"policy.json": json.dumps({"signers": {"a": str(public(sealed, "alice"))}})})
    for flags in (["--trust", "alice.pub.pem"], ["--policy", "policy.json"],
                  policy(sealed, ["workspace/alice"])):
        assert "inside the workspace" in verify(sealed, *flags, status=2)["message"]


def test_a_policy_is_read_as_editors_save_it(sealed):
    text = json.dumps({"signers": {"Zoë": public(sealed, "alice").read_text()}, "min_serial": 2},
                      indent=1, ensure_ascii=False)
    path = sealed.root / "policy.json"
    path.write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert refusal(sealed, "--policy", path) == "rolled_back"
    seal(sealed, "alice", "--expires", "1d")
    assert verify(sealed, "--policy", path)["signers"] == ["Zoë"]
    path.write_text(text, encoding="utf-16")
    assert "save it as UTF-8" in verify(sealed, "--policy", path, status=2)["message"]


@pytest.mark.parametrize("text, words", [
    ('{"signers": {"a": "alice.pub.pem"}, "treshold": 2}', '"treshold": unknown field'),
    ('{"signers": {"a": "alice.pub.pem"}, "threshold": 2, "threshold": 1}', "duplicate"),
    (" " * (16 << 20) + "{}", "the limit is 16777216 bytes"),
], ids=["typo", "duplicate", "too large"])
def test_a_faulty_policy_checks_nothing(sealed, text, words):
    path = sealed.root / "policy.json"
    path.write_text(text)
    message = sealed.vguard("verify", "--policy", path, status=2).stderr
    assert words in message and str(path) in message


def test_a_cosigner_meets_the_threshold_and_changes_nothing_else(sealed):
    flags = policy(sealed, ["alice", "bob"], threshold=2)
    statement = signing.statement_in(signing.envelope_of(sealed))
    assert sealed.pin in sign(sealed, "bob", *flags, "--pin", sealed.pin).stdout
    assert verify(sealed, *flags)["signers"] == ["alice", "bob"]
    assert signing.statement_in(signing.envelope_of(sealed)) == statement

    cosigned = signing.envelope_of(sealed).read_bytes()
    assert json.loads(sign(sealed, "bob", "--json").stdout)["added"] is False
    seal(sealed, "alice")
    assert signing.envelope_of(sealed).read_bytes() == cosigned

    sealed.write({"tests/check.sh": "true\n"})
    seal(sealed, "alice", "--accept")
    assert refusal(sealed, *flags) == "too_few_signers"


def test_a_cosigner_signs_only_what_was_asked_for_and_is_there(sealed):
    def declined(*flags):
        return json.loads(sign(sealed, "bob", "--json", *flags, status=1).stdout)

    before = signing.envelope_of(sealed).read_bytes()
    for reason in ("wrong_name", "rolled_back", "pin_mismatch", "revoked_manifest"):
        assert declined(*demands(sealed)[reason][2])["reason"] == reason
    assert declined(*trust(sealed, "bob"))["reason"] == "untrusted_key"
    assert declined(*trust(sealed, "alice"), "--threshold", 2)["reason"] == "too_few_signers"
    assert declined("--revoke-key", sealed.ids["bob"])["reason"] == "revoked_key"
    sealed.write({"tests/check.sh": "true\n"})
    assert declined()["changed"] == ["tests/check.sh"]
    assert signing.envelope_of(sealed).read_bytes() == before


def test_the_hosts_key_for_receipts_is_never_trusted_for_a_seal(world):
    keygen(world, "host")
    seal(world, "host")
    verify(world, *trust(world, "host"))
    world.sh("mkdir -p ~/.local/state/vguard; cp ../host.* ~/.local/state/vguard")
    refused = verify(world, *trust(world, "host"), status=1)
    assert refused["reason"] == "untrusted_key" and "key for receipts" in refused["message"]
