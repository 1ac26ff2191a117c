"""An AKS cluster, read with no stored secret: Entra exchanges Warden's Google identity for the reader's.

It is two plain requests. MSAL and google-auth would add discovery and retries that no deadline bounds.
"""

import json
import os
import re
from dataclasses import dataclass
from typing import Any

from warden.cluster.tokens import Token, within
from warden.common.text import printable
from warden.domain.errors import BadInput, ClusterError

AUDIENCE = "api://AzureADTokenExchange"
SERVER_APPLICATION = "6dae42f8-4368-4678-94ff-3960e28e3630"  # the same for every AKS cluster
DEADLINE_SECONDS = 10.0
_MOST_BYTES = 100_000
_JWT = re.compile(r"[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)
_BEARER = re.compile(r"[\w.~+/=-]+", re.ASCII)
_ON_GOOGLE = "`aks` works only on Google Cloud, as a service account. Elsewhere, give --kubeconfig."
_FEDERATE = (
    "Give the reader's identity a federated credential with the issuer https://accounts.google.com, "
    f"the audience {AUDIENCE}, and the unique id of Warden's service account as its subject."
)
_NOT_FEDERATED = re.compile(r"AADSTS(70021[123]?|70025):")


@dataclass(frozen=True, kw_only=True)
class Aks:
    server: str
    certificate_authority: str
    tenant_id: str
    client_id: str


class Federation:
    def __init__(self, aks: Aks) -> None:
        """It calls nothing yet. The variables are those that Google's and Microsoft's own clients read."""
        usual = None if os.environ.get("NO_GCE_CHECK", "").lower() == "true" else "metadata.google.internal"
        metadata = os.environ.get("GCE_METADATA_HOST") or usual
        authority = os.environ.get("AZURE_AUTHORITY_HOST") or "login.microsoftonline.com"
        authority = (authority if "://" in authority else f"https://{authority}").rstrip("/")
        if not re.fullmatch(r"(https://[\w.-]+|http://127\.0\.0\.1)(:\d+)?", authority, re.ASCII):
            raise BadInput("AZURE_AUTHORITY_HOST must be an https:// address with no path. Correct it.")
        self._client_id = aks.client_id
        self.identity_url = metadata and (
            f"http://{metadata}/computeMetadata/v1/instance/service-accounts/default/identity"
        )
        self.exchange_url = f"{authority}/{aks.tenant_id}/oauth2/v2.0/token"

    def token(self) -> Token:
        assertion = self._own_identity()
        form = {
            "grant_type": "client_credentials",
            "client_id": self._client_id,
            "scope": f"{SERVER_APPLICATION}/.default",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": assertion,
        }
        status, text = _ask("Entra", "Check the network.", "POST", self.exchange_url, data=form)
        reply = _mapping(text)
        if status != 200:
            raise _refusal(status, str(reply.get("error_description", "")).replace(assertion, "(token)"))
        token, seconds = str(reply.get("access_token") or ""), str(reply.get("expires_in"))
        if not (_BEARER.fullmatch(token) and re.fullmatch(r"[1-9][0-9]{0,6}", seconds)):
            raise ClusterError("Entra's answer lacks a token or its lifetime. Check the network.")
        return Token(token, int(seconds))

    def _own_identity(self) -> str:
        if not self.identity_url:
            raise ClusterError(f"NO_GCE_CHECK forbids asking Google who Warden is. {_ON_GOOGLE}")
        status, text = _ask(
            "Google's metadata server",
            _ON_GOOGLE,
            "GET",
            self.identity_url,
            params={"audience": AUDIENCE},
            headers={"Metadata-Flavor": "Google"},
            trust_env=False,  # a proxy would answer with its own machine's identity
        )
        if status != 200 or not _JWT.fullmatch(text.strip()):
            raise ClusterError(f"Google's metadata server answered {status}, with no ID token. {_ON_GOOGLE}")
        return text.strip()


def _ask(service: str, remedy: str, method: str, url: str, **options: Any) -> tuple[int, str]:
    import httpx  # here, since every reader of a live cluster imports this module, and few use AKS

    def exchange() -> tuple[int, str]:
        body = b""
        with httpx.stream(method, url, timeout=DEADLINE_SECONDS, **options) as answer:
            for chunk in answer.iter_bytes():
                if len(body := body + chunk) > _MOST_BYTES:
                    raise ClusterError(f"The answer from {service} is too long to be a token. {remedy}")
        return answer.status_code, body.decode(errors="replace")

    try:
        return within(DEADLINE_SECONDS, exchange)
    except (TimeoutError, httpx.TimeoutException):
        raise ClusterError(f"{service} didn't answer within {DEADLINE_SECONDS:g} s. {remedy}") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:  # which holds the request, and so a token
        raise ClusterError(f"Can't reach {service} ({type(error).__name__}). {remedy}") from None


def _mapping(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _refusal(status: int, description: str) -> ClusterError:
    if status == 429 or status >= 500:
        return ClusterError(f"Entra is busy or down: it answered {status}. Try again later.")
    reason = printable(" ".join(description.partition("Trace ID")[0].split()))[:300].rstrip(".")
    remedy = _FEDERATE if _NOT_FEDERATED.match(reason) else "Check `aks.tenant_id` and `aks.client_id`."
    return ClusterError(f"Entra refused Warden's identity with {status} ({reason or 'no reason'}). {remedy}")
