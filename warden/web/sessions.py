"""The session cookie, and signing out.

The store keeps one mark for each person who has ever signed out: a random epoch, which their sessions must
carry. Signing out changes it. So every replica refuses a copied cookie, with no clock and nothing to prune.
"""

import secrets
from dataclasses import dataclass

from fastapi import Request, Response

from warden.auth.people import Person
from warden.auth.token_login import TokenLogin
from warden.store.protocol import Store
from warden.web.sites import Site


@dataclass(frozen=True)
class Sessions:
    """Its methods may wait for a secret or for the store, and raise SecretError or StorageError."""

    token_login: TokenLogin
    site: Site
    store: Store

    def begin(self, token: str, request: Request, response: Response) -> bool:
        """Sets a session cookie on the response. False if the token is nobody's."""
        if session := self.token_login.begin_session(token, self.site.audience(request.headers), self._epoch):
            self._set_cookie(request, response, session, self.token_login.session_seconds)
        return session is not None

    def person(self, request: Request) -> Person | None:
        session = request.cookies.get(self.site.cookie, "")
        return self.token_login.of_session(session, self.site.audience(request.headers), self._epoch)

    def end(self, request: Request) -> None:
        """Ends every session of the person whose cookie this is, in any browser."""
        if person := self.person(request):
            self.store.set_mark(_mark(person), secrets.token_hex(16))

    def delete_cookie(self, request: Request, response: Response) -> None:
        self._set_cookie(request, response, "", 0)

    def _epoch(self, person: Person) -> str:
        return self.store.mark(_mark(person)) or ""

    def _set_cookie(self, request: Request, response: Response, session: str, seconds: int) -> None:
        is_https = self.site.is_https or request.headers.get("origin", "").startswith("https://")
        # Lax, so that a link in a message opens its page. No GET changes anything.
        response.set_cookie(
            self.site.cookie, session, seconds, secure=is_https, httponly=True, samesite="lax"
        )


def _mark(person: Person) -> str:
    return f"sessions {person.name}"
