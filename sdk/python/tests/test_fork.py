"""The package across a fork. The programs are in forking.py."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "program",
    [
        "clients",
        "during_calls",
        "during_a_lookup",
        "open_stream",
        pytest.param("connections", marks=pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")),
        "worker",
        "handler_forks",
        "adapter",
        "own_http_client",
        "call_at_exit",
    ],
)
def test_a_program_runs_cleanly(url, name, program):
    warnings = ["-W", "error", "-W", "ignore:This process:DeprecationWarning"]  # Python's, for any fork with threads
    command = [sys.executable, *warnings, Path(__file__).with_name("forking.py"), program, name]
    env = os.environ | {"SESSIOND_URL": url}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            errors = process.stderr.read()
            assert process.wait() == 0 and not errors, errors
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # a child that hangs
