import ipaddress
import re
import shutil
import subprocess

import pytest


def test_an_ingest_and_a_search_contact_no_address_but_loopback(command, labelled, tmp_path):
    if not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("needs a working strace")
    addresses = set()
    for arguments in (
        ("ingest", "gallery", labelled / "enrol.csv", "--workers", 2),
        ("identify", "gallery", labelled / "000_2.png"),
        ("logs", "gallery"),
    ):
        tracer = (
            "strace",
            "-f",
            "-qq",
            "--seccomp-bpf",
            "-s0",
            "-o",
            "trace",
            "-e",
            "trace=connect,bind,sendto,sendmsg,sendmmsg",
        )
        ran = command(*arguments, under=tracer)
        assert ran.status == 0, ran.err
        calls = (tmp_path / "trace").read_text()
        addresses |= set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses, "the trace should show Ray's own connections"
    parsed = [ipaddress.ip_address(address.removeprefix("::ffff:")) for address in addresses]
    assert [address for address in parsed if not address.is_loopback] == []
