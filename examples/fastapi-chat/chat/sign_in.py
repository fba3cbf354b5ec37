"""Says who a visitor is: the subject of an OIDC issuer if there is one, or else a guest. A signed cookie keeps it."""

import secrets
from typing import Annotated, NamedTuple

from authlib.integrations.starlette_client import OAuth, OAuthError
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.middleware.sessions import SessionMiddleware

from . import settings

DAY = 24 * 3600


class User(NamedTuple):
    owner: str  # whose chats they reach
    name: str  # only to show; a guest has none


def install(app: FastAPI) -> None:
    app.add_middleware(
        SessionMiddleware,
        secret_key=settings.SECRET + settings.OIDC_ISSUER,  # so that guests do not stay in once there is an issuer
        session_cookie="chat",
        max_age=DAY if settings.OIDC_ISSUER else 365 * DAY,
        https_only=settings.HTTPS,
    )
    if settings.OIDC_ISSUER:
        app.include_router(oidc_routes())


def current_user(request: Request) -> User | None:
    return User(*request.session["user"]) if "user" in request.session else None


def visit(request: Request) -> User | None:
    """Return who has opened the page, or None if they must sign in. A guest's cookie is made or renewed."""
    if not settings.OIDC_ISSUER:
        request.session["user"] = current_user(request) or User(f"guest-{secrets.token_hex(16)}", "")
    return current_user(request)


def check_from_our_page(x_requested_with: Annotated[str, Header()] = "") -> None:
    """A browser lets another origin set this header only if CORS allows it, and this app allows none."""
    if not x_requested_with:
        raise HTTPException(403, "The X-Requested-With header is missing.")


FROM_OUR_PAGE = Depends(check_from_our_page)


def oidc_routes() -> APIRouter:
    router = APIRouter()
    issuer = OAuth().register(
        "issuer",
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        client_kwargs={"scope": "openid profile", "code_challenge_method": "S256"},
    )

    @router.get("/sign-in")
    async def sign_in(request: Request) -> Response:
        # Without this the issuer would let the next person at this browser straight back in.
        prompt = {"prompt": "login"} if request.session.get("signed_out") else {}
        redirect: Response = await issuer.authorize_redirect(request, request.url_for("signed_in"), **prompt)
        return redirect

    @router.get("/signed-in")
    async def signed_in(request: Request) -> Response:
        try:
            claims = (await issuer.authorize_access_token(request))["userinfo"]
        except OAuthError as error:
            return PlainTextResponse(f"You are not signed in: {error}", 400)
        request.session.clear()
        request.session["user"] = User(f"{claims['iss']}#{claims['sub']}", claims.get("name") or claims["sub"])
        return RedirectResponse("/")

    @router.post("/sign-out", status_code=204, dependencies=[FROM_OUR_PAGE])
    def sign_out(request: Request) -> None:
        request.session.clear()
        request.session["signed_out"] = True

    return router
