import asyncio
import os
import re
import signal
import subprocess
import threading
import uuid
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest

import sessiond
from sessiond._gateways import Gateway

ROOT = Path(__file__).parents[3]

# The tests reach only the servers that they start.
for variable in list(os.environ):
    if variable.startswith(("SESSIOND_", "OPENAI_", "OTEL_")) and variable != "SESSIOND_BIN":
        del os.environ[variable]
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"


@contextmanager
def listening(command, address_pattern, **options):
    """Run a server, and yield its process and the address that it logs."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        copier = threading.Thread(target=lambda: [print(line, end="") for line in process.stderr])
        try:
            log = ""
            while not (found := re.search(address_pattern, log)):
                line = process.stderr.readline()
                assert line, f"the server exited:\n{log}"
                log += line
            copier.start()
            yield process, found[1]
        finally:
            process.kill()
            if copier.ident:
                copier.join()


def freeze(server):
    """Stop a server, and wait until all its threads have stopped."""
    server.send_signal(signal.SIGSTOP)
    os.waitpid(server.pid, os.WUNTRACED)


@asynccontextmanager
async def running(client, agent, handler, **options):
    async with asyncio.TaskGroup() as tasks, sessiond.Worker(client, agent, **options) as worker:
        tasks.create_task(worker.run(handler))
        yield worker


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    if given := os.environ.get("SESSIOND_BIN"):
        return given
    built = tmp_path_factory.mktemp("bin") / "sessiond"
    subprocess.run(["go", "build", "-o", built, "./cmd/sessiond"], cwd=ROOT, check=True)
    return built


@pytest.fixture(scope="session")
def serve(binary):
    @contextmanager
    def serve(*flags):
        addresses = ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]
        command = [binary, "serve", "--store", "sqlite::memory:", *addresses, *flags]
        with listening(command, r"listener\W+public\W+address\W+([\d.:]+)") as started:
            yield started

    return serve


@pytest.fixture(scope="session")
def url(serve):
    with serve() as (_, address):
        yield f"http://{address}"


@pytest.fixture
async def client(url):
    async with sessiond.Client(url) as client:
        yield client


@pytest.fixture
def name():
    """An id for the test's own agent and session."""
    return uuid.uuid4().hex


@pytest.fixture
def transcript(client):
    async def read(session_id):
        return [entry.message for entry in await client.read_transcript(session_id)]

    return read


@pytest.fixture
def sent(monkeypatch):
    """Return a function that records the requests of a method from then on."""

    def record(name):
        requests, method = [], getattr(Gateway, name)

        def send(gateway, request, **options):
            requests.append(request)
            return method(gateway, request, **options)

        send.__name__ = name
        monkeypatch.setattr(Gateway, name, send)
        return requests

    return record
