import ipaddress
import re
import secrets
import shutil
import subprocess

import pytest


@pytest.fixture
def traced(tmp_path):
    """Gives the prefix that traces a command. Afterwards, every address in the traces must be loopback."""
    if not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("needs a working strace")
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    yield lambda name: ("strace", "-f", "-qq", "--seccomp-bpf", "-s0", "-o", tmp_path / f"{name}.trace", "-e", calls)
    text = "".join(path.read_text() for path in tmp_path.glob("*.trace"))
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', text))
    assert addresses, "the trace should show Ray's own connections"
    assert [each for each in addresses if not ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback] == []


def test_an_ingest_and_a_search_use_no_address_but_loopback(command, labelled, traced):
    for arguments in (
        ("ingest", "gallery", labelled / "enrol.csv", "--workers", 2),
        ("identify", "gallery", labelled / "000_2.png"),
        ("logs", "gallery"),
    ):
        ran = command(*arguments, under=traced(arguments[0]))
        assert ran.status == 0, ran.err


def test_a_node_and_the_service_use_no_address_but_loopback(running, serving, copied, upload, traced, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
    with running("node", "--port", 0, "--cpus", 1, under=traced("node")) as node:
        options = ("--workers", 1, "--ray-address", node.line()["cluster"])
        with serving("serve", copied, *options, under=traced("serve")) as client:
            assert client.post("/v1/identify", files=upload("004_2")).json()["status"] == "match"
