"""Identifies the sender of a request by a bearer token or a session cookie."""

import hashlib
import secrets
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

from fastapi import Request, Response

from pipeline.common.errors import UsageError
from pipeline.moderation.models import get_local_username
from pipeline.moderation.tokens import TokenStore, hash_token
from pipeline.web.security.policy import AccessPolicy

SESSION_SECONDS = 14 * 86_400
MAX_SESSIONS_PER_TOKEN = 1_000
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


@dataclass(frozen=True)
class Principal:
    name: str
    can_write: bool
    is_signed_in: bool = False  # with a session cookie


class Session(NamedTuple):
    token_digest: str
    expires_at: float


class Authenticator:
    """Sessions are kept in memory. Each request checks its session's token, so a revocation is immediate."""

    def __init__(self, policy: AccessPolicy, tokens: TokenStore) -> None:
        self.policy, self._tokens = policy, tokens
        self._sessions: dict[str, Session] = {}
        self._sessions_lock = threading.Lock()
        if policy.is_exposed and policy.shared_token is None and not tokens.list_tokens():
            host = (*policy.allowed_hosts, policy.host)[0]
            raise UsageError(
                f"Other machines could reach the app at {host!r}, and it shows personal data. "
                "Run `crowdcred token create NAME` for each user first, or set CROWDCRED_TOKEN.",
                code="token_required",
                value=host,
            )

    def authenticate_request(self, request: Request) -> Principal | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not self.is_token_required(request):
            return Principal(get_local_username(), can_write=True)
        if scheme.lower() == "bearer":
            return self._find_principal(hash_token(token), is_signed_in=False)
        session = self._sessions.get(request.cookies.get(_get_cookie_name(request), ""))
        if session and time.time() < session.expires_at:
            return self._find_principal(session.token_digest, is_signed_in=True)
        return None

    def is_token_required(self, request: Request) -> bool:
        """Revoked tokens count, so that revoking the last one does not open the app."""
        return (
            self.policy.is_exposed
            or self.policy.shared_token is not None
            or any(header in request.headers for header in PROXY_HEADERS)
            or bool(self._tokens.list_tokens())
        )

    def start_session(self, request: Request, response: Response, token: str) -> bool:
        """Set a session cookie on `response`. Return False if `token` is invalid."""
        digest, session_id = hash_token(token), secrets.token_urlsafe()
        if not self._find_principal(digest, is_signed_in=True):
            return False
        with self._sessions_lock:
            self._sessions.pop(request.cookies.get(_get_cookie_name(request), ""), None)
            self._sessions[session_id] = Session(digest, time.time() + SESSION_SECONDS)
            session_ids = [key for key, session in self._sessions.items() if session.token_digest == digest]
            if len(session_ids) > MAX_SESSIONS_PER_TOKEN:
                del self._sessions[session_ids[0]]
        response.set_cookie(
            _get_cookie_name(request),
            session_id,
            max_age=SESSION_SECONDS,
            secure=request.scope["scheme"] == "https",
            httponly=True,
            samesite="lax",  # so that a link in an alert opens signed in
        )
        return True

    def end_session(self, request: Request, response: Response) -> None:
        with self._sessions_lock:
            self._sessions.pop(request.cookies.get(_get_cookie_name(request), ""), None)
        response.delete_cookie(_get_cookie_name(request))

    def _find_principal(self, digest: str, *, is_signed_in: bool) -> Principal | None:
        shared_token = self.policy.shared_token
        if shared_token is not None and secrets.compare_digest(digest, hash_token(shared_token)):
            return Principal("shared token", can_write=False, is_signed_in=is_signed_in)
        record = self._tokens.find_active_token(digest)
        return Principal(record.name, record.can_write, is_signed_in) if record else None


def _get_cookie_name(request: Request) -> str:
    """Cookies ignore ports, so two servers on one machine need different names."""
    return f"crowdcred-{hashlib.sha256(request.headers['host'].lower().encode()).hexdigest()[:8]}"
