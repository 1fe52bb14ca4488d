import os
import subprocess
import sys

from tests.servers import copy_of

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Most requests name the demo's book, so that they get past the look-up and into the calculators.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and isinstance(case.body.get("book"), str):
        case.body["book"] = "demo"
    if "code" in (case.path_parameters or {}):
        case.path_parameters["code"] = "demo"
"""


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(built_demo, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    with copy_of(built_demo, tmp_path / "home") as site:
        site.start("serve", "--workers", 1)
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/schema/", "--checks", CHECKS]
        command += [
            "--header",
            f"Authorization: Bearer {site.key}",
            "--seed",
            "1",
            "--phases",
            "examples,coverage,fuzzing",
        ]
        command += [
            "--max-examples",
            os.environ.get("FUZZ_EXAMPLES", "15"),
            "--suppress-health-check",
            "all",
            "--no-color",
        ]
        done = subprocess.run(
            command, cwd=tmp_path, env={**os.environ, "SCHEMATHESIS_HOOKS": "hooks"}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        site.run("verify")
