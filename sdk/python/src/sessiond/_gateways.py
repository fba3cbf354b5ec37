"""The gateways of one deployment, which take turns."""

import itertools
import random
import time
from urllib.parse import urlsplit

import pyqwest

from ._gen.aimon.session.v1.access_connect import AccessServiceClient
from ._gen.aimon.session.v1.holder_connect import HolderServiceClient
from ._gen.aimon.session.v1.record_connect import RecordServiceClient
from ._gen.aimon.session.v1.task_connect import TaskServiceClient
from ._gen.aimon.session.v1.turn_connect import TurnServiceClient
from ._gen.aimon.session.v1.worker_connect import WorkerServiceClient

_MAX_REPLY_BYTES = 48 << 20


class Gateway(  # type: ignore[misc]
    TurnServiceClient,
    WorkerServiceClient,
    HolderServiceClient,
    RecordServiceClient,
    TaskServiceClient,
    AccessServiceClient,
):
    """The generated stubs of the services, at one address. `emit` is WorkerService's."""

    def __init__(self, url: str, http_client: pyqwest.Client) -> None:
        url = (url if "://" in url else f"http://{url}").rstrip("/")
        parts = urlsplit(url)
        if "@" in parts.netloc:  # errors would show the password
            raise ValueError("the URL holds a user name or a password: pass a token instead")
        self.url, self.host, self.http = url, parts.netloc, http_client
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"the URL {url} is not of the form http://HOST:PORT")
        super().__init__(
            url, http_client=http_client, send_compression=None, accept_compression=(), read_max_bytes=_MAX_REPLY_BYTES
        )
        self.shunned_at = self.shunned_until = 0.0

    def shun(self, *, hung: bool) -> None:
        """Prefer the others for a while. One that hangs costs a whole timeout to try again."""
        self.shunned_at = time.monotonic()
        self.shunned_until = self.shunned_at + (30 if hung else 2)


class Gateways:
    def __init__(self, urls: str, http_client: pyqwest.Client) -> None:
        self._all = [Gateway(url.strip(), http_client) for url in urls.split(",") if url.strip()]
        if not self._all:
            raise ValueError("the URL is empty")
        self._turn = itertools.count(random.randrange(len(self._all)))
        self.reached = False  # one has answered, so the URL is right
        self.several = len(self._all) > 1
        self.closed = False

    def pick(self) -> Gateway:
        now = time.monotonic()
        if sound := [gateway for gateway in self._all if gateway.shunned_until <= now]:
            return sound[next(self._turn) % len(sound)]
        # Taking turns could send every retry of one call to the gateway that has just failed it.
        return min(self._all, key=lambda gateway: gateway.shunned_at)

    def answered(self, gateway: Gateway) -> None:
        self.reached = True
        gateway.shunned_until = 0.0
