"""A stand-in for GitHub on loopback, backed by real git.

    with GitHubStandIn.serving(local_repository, tmp_path / "github") as github:
        pull = github.forge().propose(proposal)
        github.merge(pull.number)

It verifies the App's JWT, holds each token to its repositories, permissions and expiry, counts requests
against the rate limit, and serves git fetches.

Each exchange is checked against GitHub's OpenAPI description, and leaving the block fails if one
departed from it.
"""

import base64
import functools
import hashlib
import os
import re
import secrets
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support import github_openapi
from tests.support.forge_git import PERSON, git, run_git, update_in_bare
from tests.support.forge_http import Response, json_response, serve
from tests.support.github_merging import require_mergeable
from tests.support.github_repository import BOT, Refusal, Repository
from tests.support.github_settings import RepositorySettings
from warden.domain.pull_requests import REHEARSAL_CHECK
from warden.forge.github import GitHubForge

_REPO = "/repos/{owner}/{repo}"
_ENVIRONMENT = _REPO + "/environments/{environment_name}"
_AS_APP = None
_READ_CONTENTS, _WRITE_CONTENTS = {"contents": "read"}, {"contents": "write"}
_READ_PULLS, _WRITE_PULLS = {"pull_requests": "read"}, {"pull_requests": "write"}
_ROUTES = (
    ("GET", f"{_REPO}/installation", _AS_APP, "_get_installation"),
    ("POST", "/app/installations/{installation_id}/access_tokens", _AS_APP, "_create_token"),
    ("GET", _REPO, {}, "get_repository"),
    ("GET", _REPO + "/branches/{branch}", _READ_CONTENTS, "get_branch"),
    ("GET", _REPO + "/rulesets", {}, "list_rulesets"),
    ("GET", _REPO + "/rulesets/{ruleset_id}", {}, "get_ruleset"),
    ("GET", _ENVIRONMENT, {"actions": "read"}, "get_environment"),
    ("GET", _ENVIRONMENT + "/deployment-branch-policies", {"actions": "read"}, "list_branch_policies"),
    ("GET", _REPO + "/actions/secrets", {"secrets": "read"}, "list_secrets"),
    ("GET", _REPO + "/actions/organization-secrets", {"secrets": "read"}, "list_organisation_secrets"),
    ("GET", _REPO + "/git/ref/{ref}", _READ_CONTENTS, "get_ref"),
    ("GET", _REPO + "/git/commits/{commit_sha}", _READ_CONTENTS, "get_commit"),
    ("GET", _REPO + "/git/trees/{tree_sha}", _READ_CONTENTS, "get_tree"),
    ("GET", _REPO + "/git/blobs/{file_sha}", _READ_CONTENTS, "get_blob"),
    ("GET", _REPO + "/pulls/{pull_number}/commits", _READ_PULLS, "list_pull_commits"),
    ("GET", _REPO + "/compare/{basehead}", _READ_CONTENTS, "compare"),
    ("POST", _REPO + "/git/blobs", _WRITE_CONTENTS, "create_blob"),
    ("POST", _REPO + "/git/trees", _WRITE_CONTENTS, "create_tree"),
    ("POST", _REPO + "/git/commits", _WRITE_CONTENTS, "create_commit"),
    ("POST", _REPO + "/git/refs", _WRITE_CONTENTS, "create_ref"),
    ("GET", _REPO + "/pulls", _READ_PULLS, "list_pulls"),
    ("GET", _REPO + "/pulls/{pull_number}", _READ_PULLS, "get_pull"),
    ("POST", _REPO + "/pulls", _WRITE_PULLS | _READ_CONTENTS, "create_pull"),
    ("GET", _REPO + "/issues/{issue_number}/comments", _READ_PULLS, "list_comments"),
    ("POST", _REPO + "/issues/{issue_number}/comments", _WRITE_PULLS, "create_comment"),
    ("PATCH", _REPO + "/pulls/{pull_number}", _WRITE_PULLS, "update_pull"),
    ("POST", _REPO + "/pulls/{pull_number}/requested_reviewers", _WRITE_PULLS, "request_reviewers"),
    ("GET", _REPO + "/issues/{issue_number}/events", _READ_PULLS, "list_events"),
    ("GET", _REPO + "/commits/{ref}/statuses", {"statuses": "read"}, "list_statuses"),
)


@functools.cache
def rsa_key(name="app"):
    """One key for each name, made afresh for each run."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def pem(key):
    encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(encoding, form, serialization.NoEncryption()).decode()


@dataclass
class Grant:
    permissions: dict
    repositories: list | None  # None is every repository of the installation
    expires_at: datetime


class GitHubStandIn:
    repository = "platform/shop"
    app_id = "4242"

    def __init__(self, git_dir):
        self.url = None
        self.git_dir = git_dir
        self.private_key = pem(rsa_key())
        self.installation_id = 99
        self.app_permissions = {"contents": "write", "pull_requests": "write", "metadata": "read"}
        self.app_permissions |= {"statuses": "read", "members": "read"}
        self.token_lifetime = timedelta(hours=1)
        self.tokens = {}
        self.problems = []
        self.allowance = 5000  # of the installation, until `allowance_renewed`
        self.allowance_renewed = int(time.time()) + 3600
        self._hosted = Repository(git_dir, self.repository)
        self.pulls = self._hosted.pulls
        self.settings = RepositorySettings()
        self._lock = threading.Lock()
        self._description, unavailable = github_openapi.load()
        assert not (unavailable and os.environ.get("CI")), unavailable

    @classmethod
    @contextmanager
    def serving(cls, source, folder):
        """Serve a bare copy of the repository at `source`, kept in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "clone", "--bare", "--template=", source.resolve(), f"{cls.repository}.git")
        standin = cls(folder / f"{cls.repository}.git")
        with serve(standin._respond) as standin.url:
            yield standin
        assert not standin.problems, standin.problems

    @property
    def clone_url(self):
        return f"{self.url}/{self.repository}.git"

    def forge(self, **changes):
        settings = {"repository": self.repository, "app_id": self.app_id, "private_key": self.private_key}
        return GitHubForge(**({"api_url": self.url} | settings | changes))

    def merge(self, number, *, squash=False):
        """Merge as a person, through any queue, and return the commit that the base branch then points to."""
        with self._lock:
            require_mergeable(self.settings, self.git_dir, self.pulls[number])
            return self._hosted.merge(number, squash=squash)

    def update_branch(self, number, *, rebase=False):
        with self._lock:
            update_in_bare(self.git_dir, self.pulls[number].head, self.pulls[number].base, rebase=rebase)

    def close(self, number):
        self.pulls[number].state = "closed"

    def mark_ready(self, number):
        self.pulls[number].draft = False

    def comment(self, number, text):
        self._hosted.comment(number, text, PERSON)

    def post_status(self, commit, state, description, *, url=None, context=REHEARSAL_CHECK, by="ci"):
        self._hosted.post_status(commit, state, description, url=url, context=context, by=by)

    def admin_token(self):
        """A person's token, which reads what the App can't."""
        token = f"github_pat_{secrets.token_hex(18)}"
        expiry = datetime.now(UTC) + self.token_lifetime
        self.tokens[token] = Grant({"actions": "read", "secrets": "read"}, None, expiry)
        return token

    def refuse_drafts(self):
        self._hosted.has_drafts = False

    def delete_branch(self, branch):
        with self._lock:
            self._hosted.delete_branch(branch)

    def _respond(self, request):
        with self._lock:
            if request.path.startswith(f"/{self.repository}.git/"):
                return self._serve_git(request)
            for method, template, needs, name in _ROUTES:
                pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template.replace("{ref}", "(?P<ref>.+)"))
                if request.method == method and (match := re.fullmatch(pattern, request.path)):
                    if needs is not _AS_APP and self.allowance == 0:
                        refusal = {"message": "API rate limit exceeded for installation ID 99."}
                        return json_response(403, refusal, self._rate_headers())
                    try:
                        status, body = self._handle(request, needs, name, match.groupdict())
                    except Refusal as refusal:
                        status, body = refusal.status, refusal.body
                    response = json_response(status, self._checked(request, template, status, body))
                    return response if needs is _AS_APP else self._counted(request, response)
            self.problems.append(f"{request.method} {request.path}: the stand-in has no such route")
            return json_response(404, {"message": "Not Found"})

    def _counted(self, request, response):
        """Each answer but 304 uses up the allowance. A tag holds only for the token that it was given to."""
        if request.method == "GET" and response.status == 200:
            digest = hashlib.sha256(request.headers["authorization"].encode() + response.content).hexdigest()
            response.headers["ETag"] = f'W/"{digest}"'
            if request.headers.get("if-none-match") == response.headers["ETag"]:
                return Response(304, headers=response.headers | self._rate_headers())
        self.allowance -= 1
        return Response(response.status, response.content, response.headers | self._rate_headers())

    def _rate_headers(self):
        return {"X-RateLimit-Remaining": self.allowance, "X-RateLimit-Reset": self.allowance_renewed}

    def _checked(self, request, template, status, body):
        if self._description:
            problems = self._description.request_problems(
                request.method, template, request.query, request.json
            )
            body, more = self._description.complete(request.method, template, status, body)
            self.problems += [f"{request.method} {template}: {problem}" for problem in problems + more]
        return body

    def _handle(self, request, needs, name, parameters):
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        if needs is _AS_APP:
            self._verify_app(scheme, credential)
        else:
            self._authorize(credential, needs)
            if (
                "team_reviewers" in (request.json or {})
                and "members" not in self.tokens[credential].permissions
            ):
                raise Refusal(422, "Could not resolve to a node with the global id of the team.")
        if "owner" in parameters and f"{parameters.pop('owner')}/{parameters.pop('repo')}" != self.repository:
            raise Refusal(404, "Not Found")
        handler = next(each for each in (self, self._hosted, self.settings) if hasattr(each, name))
        return getattr(handler, name)(request, **parameters)

    def _verify_app(self, scheme, credential):
        try:
            claims = jwt.decode(
                credential if scheme == "Bearer" else "",
                rsa_key().public_key(),
                algorithms=["RS256"],
                issuer=self.app_id,
                options={"require": ["iss", "iat", "exp"]},
            )
        except jwt.InvalidTokenError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > (datetime.now(UTC) + timedelta(minutes=10)).timestamp():
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")

    def _authorize(self, token, needs):
        grant = self.tokens.get(token)
        if grant is None or grant.expires_at <= datetime.now(UTC):
            raise Refusal(401, "Bad credentials")
        if not _covers(grant.permissions, needs):
            raise Refusal(403, "Resource not accessible by integration")

    def _get_installation(self, request):
        return 200, {
            "id": self.installation_id,
            "app_slug": BOT.removesuffix("[bot]"),
            "permissions": self.app_permissions,
        }

    def _create_token(self, request, installation_id):
        if int(installation_id) != self.installation_id:
            raise Refusal(404, "Not Found")
        asked = request.json or {}
        grant = Grant(
            permissions=asked.get("permissions") or self.app_permissions,
            repositories=asked.get("repositories"),
            expires_at=datetime.now(UTC) + self.token_lifetime,
        )
        if not _covers(self.app_permissions, grant.permissions):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        if grant.repositories not in (None, [self.repository.partition("/")[2]]):
            raise Refusal(422, "There is at least one repository that does not exist or is not accessible.")
        token = f"ghs_1_eyJhbGciOiJFUzI1NiJ9.{secrets.token_urlsafe(300)}.{secrets.token_urlsafe(64)}"
        self.tokens[token] = grant
        expiry = f"{grant.expires_at:%Y-%m-%dT%H:%M:%SZ}"
        return 201, {"token": token, "expires_at": expiry, "permissions": grant.permissions}

    def _serve_git(self, request):
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        token = base64.b64decode(credential).decode().partition(":")[2] if scheme == "Basic" else None
        try:
            self._authorize(token, _READ_CONTENTS)
        except Refusal as refusal:
            return Response(refusal.status, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        # With no REMOTE_USER, http-backend refuses every push.
        output = run_git(
            self.git_dir,
            "http-backend",
            stdin=request.content,
            GIT_PROJECT_ROOT=str(self.git_dir.resolve().parents[1]),
            GIT_HTTP_EXPORT_ALL="1",
            GIT_PROTOCOL=request.headers.get("git-protocol", ""),
            REQUEST_METHOD=request.method,
            PATH_INFO=request.path,
            QUERY_STRING=request.target.partition("?")[2],
            CONTENT_TYPE=request.headers.get("content-type", ""),
            HTTP_CONTENT_ENCODING=request.headers.get("content-encoding", ""),
        ).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("Status", "200").split()[0]), content, headers)


def _covers(granted, needed):
    return all(granted.get(name) in (level, "write") for name, level in needed.items())
