#!/usr/bin/env python3
"""Starts sessiond and the chat on this machine, and stops them on Ctrl-C."""

import argparse
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--port", type=int, default=8000, help="the first replica's port")
    parser.add_argument("--replicas", type=int, default=1, choices=range(1, 5), help="each takes the next port")
    parser.add_argument("--sessiond-port", type=int, default=7420, help="the port of sessiond and its console")
    parser.add_argument("--data", type=Path, default=HERE / ".data", help="where chats and secrets are kept")
    parser.add_argument("--python", help="an interpreter that has the packages, in place of a new .venv")
    args = parser.parse_args()

    ports = range(args.port, args.port + args.replicas)
    for port, flag in [*((port, "--port") for port in ports), (args.sessiond_port, "--sessiond-port")]:
        if is_listening(port):
            sys.exit(f"Port {port} is in use. Stop what has it, or choose another with {flag}.")

    args.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    python = args.python or install_packages()
    sessiond = os.environ.get("SESSIOND_BIN") or build_sessiond()
    sessiond_url = f"http://127.0.0.1:{args.sessiond_port}"
    origins = [f"http://{host}:{port}" for host in ("localhost", "127.0.0.1") for port in ports]
    os.environ["SESSIOND_URL"] = sessiond_url
    os.environ["CHAT_SECRET"] = secret_file(args.data / "cookie-secret").read_text()

    serve = [
        *(sessiond, "serve", "--log-level=warn", f"--store=sqlite:{args.data / 'sessiond.db'}"),
        *(f"--listen=127.0.0.1:{args.sessiond_port}", "--admin-listen=127.0.0.1:0"),
        f"--cors-origins={','.join(origins)}",
        f"--events-token-secret-file={secret_file(args.data / 'token-secret')}",
    ]
    uvicorn = [python, "-m", "uvicorn", "chat.app:app", f"--app-dir={HERE}", "--log-level=warning"]
    with ExitStack() as stack:  # which stops the replicas before the server that they hand their turns to
        server = stack.enter_context(running("sessiond", serve, args.sessiond_port))
        replicas = [stack.enter_context(running("The chat", [*uvicorn, f"--port={port}"], port)) for port in ports]
        print(f"Console: {sessiond_url}/console/ (process {server.pid})")
        for port, replica in zip(ports, replicas, strict=True):
            print(f"Chat:    http://localhost:{port} (process {replica.pid})", flush=True)
        while server.poll() is None and any(replica.poll() is None for replica in replicas):
            time.sleep(0.2)
        sys.exit("sessiond has exited." if server.poll() is not None else "Every replica has exited.")


def install_packages() -> str:
    venv, requirements = HERE / ".venv", HERE / "requirements.txt"
    python, stamp = venv / "bin" / "python", venv / "installed"
    wanted = requirements.read_text() + (ROOT / "sdk/python/pyproject.toml").read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing the Python packages...", flush=True)
        run(sys.executable, "-m", "venv", "--clear", venv)
        run(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-r", requirements, "-e", "sdk/python")
        stamp.write_text(wanted)
    return str(python)


def build_sessiond() -> str:
    if not shutil.which("go"):
        sys.exit("Go is needed to build sessiond. Install it, or set SESSIOND_BIN to a binary.")
    print("Building sessiond, which takes minutes the first time...", flush=True)
    run("go", "build", "-trimpath", "-o", "bin/sessiond", "./cmd/sessiond")
    return str(ROOT / "bin" / "sessiond")


def run(*command: str | Path) -> None:
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")


def secret_file(path: Path) -> Path:
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(32))
    return path


@contextmanager
def running(name: str, command: list[str], port: int) -> Iterator[subprocess.Popen[bytes]]:
    # In a session of its own, so that Ctrl-C reaches only this script, which stops things in order.
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    sys.exit(f"{name} did not start.")
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()
            try:
                process.wait()
            finally:
                process.kill()  # after a second Ctrl-C


def is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main()
