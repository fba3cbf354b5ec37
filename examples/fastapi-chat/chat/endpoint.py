"""Picks the endpoint and its model from the environment."""

import sys

import httpx2
import openai

from . import settings, stand_in

DEFAULT_MODEL = "gpt-5.4-mini"


def connect() -> tuple[openai.AsyncOpenAI, str]:
    """Return a client and the name of its model, or exit with what is missing."""
    url = settings.OPENAI_BASE_URL or "https://api.openai.com/v1"
    key = settings.OPENAI_API_KEY or "none"  # a local server may need none
    if not (settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL):
        if settings.OPENAI_MODEL:
            sys.exit("Set OPENAI_API_KEY or OPENAI_BASE_URL too, to say where OPENAI_MODEL runs.")
        print("Model:   a stand-in, since neither OPENAI_API_KEY nor OPENAI_BASE_URL is set", flush=True)
        in_process = httpx2.AsyncClient(transport=httpx2.MockTransport(stand_in.respond))
        return openai.AsyncOpenAI(base_url=url, api_key=key, http_client=in_process), "stand-in"

    model = settings.OPENAI_MODEL or (listed_model(url, key) if settings.OPENAI_BASE_URL else DEFAULT_MODEL)
    client = openai.AsyncOpenAI(base_url=url, api_key=key)
    print(f"Model:   {model} at {client.base_url.host}", flush=True)
    return client, model


def listed_model(url: str, key: str) -> str:
    try:
        with openai.OpenAI(base_url=url, api_key=key, timeout=10) as client:
            names = [model.id for model in client.models.list().data or []]
    except (openai.APIError, AttributeError) as error:  # the latter if the reply is not JSON
        sys.exit(f"Set OPENAI_MODEL. The endpoint does not list its models: {error}")
    if DEFAULT_MODEL in names:
        return DEFAULT_MODEL
    return (
        names[0] if len(names) == 1 else sys.exit(f"Set OPENAI_MODEL. The endpoint has: {', '.join(names) or 'none'}")
    )
