"""What /openapi.json says beyond the routes' own types."""

from typing import Any

from fastapi import FastAPI

from warden.web.middleware import family_of
from warden.web.refusals import Problem

_PROMISE = (
    "Within this version, objects may gain keys and enumerations may gain values. "
    "Sentences are for people, and their wording may change. "
    "Text from alerts, logs, commits and models is untrusted. "
    "A list's `next` is null on its last page, and otherwise goes unchanged into `before` or `skip`. "
    "On loopback, a route with no credential in the settings needs none."
)
_SCHEMES = {
    "person": {"type": "http", "scheme": "bearer", "description": "A viewer's or an operator's token."},
    "sender": {"type": "http", "scheme": "bearer", "description": "Or a sender's own signature."},
    "google": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT", "description": "An OIDC token."},
}
_SCHEME_OF = {"operator": "person", "alerts": "sender", "google": "google"}

OPTIONS: dict[str, Any] = {
    "title": "Warden",
    "version": "1",  # the API's, and not the package's
    "description": _PROMISE,
    "responses": {"4XX": {"model": Problem}, "5XX": {"model": Problem}},
    "generate_unique_id_function": lambda route: route.name,
}
# For a route that reads its own body, whose shape is another program's.
ANY_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": {}}}}}


def describe_credentials(app: FastAPI) -> None:
    """Adds each route's credential to the description. The middleware checks it, unknown to FastAPI."""
    generate = app.openapi

    def document() -> dict[str, Any]:
        described = generate()
        described["components"]["securitySchemes"] = _SCHEMES
        for path, operations in described["paths"].items():
            for method, operation in operations.items():
                scheme = _SCHEME_OF.get(family_of(method.upper(), path))
                operation["security"] = [{scheme: []}] if scheme else []
        return described

    app.openapi = document  # type: ignore[method-assign]  # FastAPI's documented way
