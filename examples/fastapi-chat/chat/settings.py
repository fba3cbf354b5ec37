"""What the environment says. All replicas need the same."""

import os
import sys

AGENT = "fastapi-chat"

SECRET = os.environ.get("CHAT_SECRET") or sys.exit("Set CHAT_SECRET to a long random text. It signs the cookies.")
HTTPS = os.environ.get("CHAT_HTTPS") == "1"
TOKEN_SECONDS = int(os.environ.get("CHAT_TOKEN_SECONDS") or 900)

SESSIOND_URL = os.environ.get("SESSIOND_URL") or "http://127.0.0.1:7420"
SESSIOND_PUBLIC_URL = os.environ.get("SESSIOND_PUBLIC_URL") or SESSIOND_URL

OPENAI_API_KEY = os.environ.get("OPENAI_API_KEY", "").strip()
OPENAI_BASE_URL = os.environ.get("OPENAI_BASE_URL", "").strip()
OPENAI_MODEL = os.environ.get("OPENAI_MODEL", "").strip()

OIDC_ISSUER = os.environ.get("OIDC_ISSUER", "")
OIDC_CLIENT_ID = os.environ.get("OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = os.environ.get("OIDC_CLIENT_SECRET")
if bool(OIDC_ISSUER) != bool(OIDC_CLIENT_ID):
    sys.exit("Set both OIDC_ISSUER and OIDC_CLIENT_ID, or neither.")
