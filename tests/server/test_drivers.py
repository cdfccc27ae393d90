"""TinkerPop's own drivers; see docs/testing.md for where they come from."""
import os
import subprocess
from pathlib import Path

import pytest
from driver import ROOT
from served import serving

HERE = Path(__file__).parent
NODE_MODULES = os.environ.get("SHOAL_NODE_MODULES")
GREMLINPYTHON = os.environ.get("SHOAL_GREMLINPYTHON")


def lines_of(*words, **environment):
    done = subprocess.run(list(map(str, words)), env={**os.environ, **environment}, text=True,
                          capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.skipif(not NODE_MODULES, reason="set SHOAL_NODE_MODULES to where npm's gremlin is")
@pytest.mark.parametrize("ranks", [0, 3])
def test_the_javascript_driver_with_tls_and_a_password(shoal, ranks):
    certificate = shoal.folder / "certificate.pem"
    lines_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
             "-keyout", shoal.folder / "key.pem", "-out", certificate)
    shoal.ok("password", "--credentials", "users", "ann", stdin="secret\n", db=None)
    with serving(shoal, "--credentials", "users", "--tls-certificate", certificate, "--tls-key",
                 "key.pem", ranks=ranks) as server:
        assert len(lines_of("node", HERE / "driver.js", f"wss://127.0.0.1:{server.port}/gremlin",
                            certificate, "ann", "secret", NODE_PATH=NODE_MODULES)) == 3


@pytest.mark.skipif(not GREMLINPYTHON, reason="set SHOAL_GREMLINPYTHON to a Python with the driver")
@pytest.mark.parametrize("ranks", [0, 3])
def test_gremlinpython_does_the_tutorial(shoal, ranks):
    shoal.ok("import", ROOT / "examples" / "ports.csv", ROOT / "examples" / "routes.csv")
    with serving(shoal, "--files", ".", ranks=ranks) as server:
        assert len(lines_of(GREMLINPYTHON, HERE / "tutorial.py", server.port)) == 3
    assert (shoal.folder / "ranks.csv").read_text().startswith("_id,rank\namb,0.19834")
