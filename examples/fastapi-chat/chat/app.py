"""Serves the page, gives it a user token, and runs the agent. The page does all else with sessiond itself."""

import asyncio
import html
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from string import Template
from urllib.parse import urljoin

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

import sessiond

from . import agent, settings, sign_in

STATIC = Path(__file__).parent.parent / "static"
GATEWAYS = " ".join(urljoin(url.strip(), "/") for url in settings.SESSIOND_PUBLIC_URL.split(","))
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    f"connect-src 'self' {GATEWAYS}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}

client = sessiond.Client(settings.SESSIOND_URL)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    # The handler is durable, so another replica can take its turns: at once on SIGTERM, or 5 seconds after a crash.
    worker = sessiond.Worker(
        client, settings.AGENT, shutdown_grace=0, lease=5, budget=sessiond.ExecutionBudget(max_iterations=20)
    )
    async with client, asyncio.TaskGroup() as tasks, worker:
        await client.get_identity()  # a replica that cannot use sessiond does not start
        tasks.create_task(worker.run(agent.answer))
        yield


app = FastAPI(lifespan=lifespan, openapi_url=None)
app.mount("/static", StaticFiles(directory=STATIC))
sign_in.install(app)


@app.middleware("http")
async def add_headers(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await handle(request)
    response.headers.update(HEADERS)
    return response


@app.get("/")
def page(request: Request) -> Response:
    if (user := sign_in.visit(request)) is None:
        return RedirectResponse("/sign-in")
    values = {"sessiond": settings.SESSIOND_PUBLIC_URL, "agent": settings.AGENT, "user": user.name}
    template = Template((STATIC / "index.html").read_text(encoding="utf-8"))
    return HTMLResponse(template.substitute({key: html.escape(value) for key, value in values.items()}))


@app.post("/token", dependencies=[sign_in.FROM_OUR_PAGE])
async def token(request: Request) -> dict[str, str]:
    if (user := sign_in.current_user(request)) is None:
        raise HTTPException(401, "You are signed out.")
    try:
        token, expires_at = await client.create_user_token(user.owner, [settings.AGENT], ttl=settings.TOKEN_SECONDS)
    except sessiond.UnavailableError as error:
        raise HTTPException(503, "sessiond cannot be reached.") from error
    return {"token": token, "expiresAt": expires_at.isoformat()}
