"""Uses the installed Python package, in a folder where `evlock demo` has run."""

import os
import subprocess
import sys
from pathlib import Path

import evlock

os.chdir("evlock-demo")
result = evlock.check("findings", Path("scans"), root="shop", repo="shop", fail_on=["supported"], out="-b")
assert not result.passed and {"supported", "unsupported", "refuted"} <= {
    claim["status"] for claim in result.claims
}
assert evlock.verify("-b")
Path("-b/verdict.json").write_text("{}")
assert not evlock.verify("-b")
assert evlock.case("phishing/case").claims and evlock.ask("session", corpus="shop/findings", top_k=1).passed
try:
    evlock.check("--help")
except evlock.Error as error:
    assert error.code == 2 and "--help" in str(error)
else:
    raise AssertionError("a missing input passed")
assert subprocess.check_output([sys.executable, "-m", "evlock", "--version"]).startswith(b"evlock ")
print("the module works")
