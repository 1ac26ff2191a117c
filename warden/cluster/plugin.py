"""Runs a kubeconfig's `exec` credential plugin, such as gke-gcloud-auth-plugin.

The Kubernetes client can do this too, but it would wait for the plugin for ever, run it in every thread at
once, and carry on anonymously if it failed.
"""

import json
import math
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from warden.cluster.tokens import Token
from warden.common.text import printable
from warden.domain.errors import ClusterError
from warden.redaction import Redactor

DEADLINE_SECONDS = 30.0
_SIGN_IN_SECONDS = 180.0  # at a terminal, where a person may have to answer
_EXTENSION = "client.authentication.k8s.io/exec"


class Plugin:
    def __init__(
        self, given: Mapping[str, Any], cluster: Mapping[str, Any], folder: str, redactor: Redactor
    ) -> None:
        self._command = [str(word) for word in (given["command"], *(given.get("args") or ()))]
        self._variables = {str(each["name"]): str(each["value"]) for each in given.get("env") or ()}
        self._version, self._may_ask = given["apiVersion"], given.get("interactiveMode") != "Never"
        self._folder, self._redactor = folder or None, redactor
        extensions = {each["name"]: each["extension"] for each in cluster.get("extensions") or ()}
        own = {"config": extensions[_EXTENSION]} if _EXTENSION in extensions else {}
        self._about = {"cluster": {**cluster, **own}} if given.get("provideClusterInfo") else {}

    def status(self) -> dict[str, Any]:
        """It holds a token, or else a certificate with its key."""
        try:
            reply = json.loads(self._run())
            status = dict(reply["status"]) if reply["apiVersion"] == self._version else {}
        except (ValueError, KeyError, TypeError):
            status = {}
        if not (status.get("token") or (status.get("clientCertificateData") and status.get("clientKeyData"))):
            raise self._failure(f"printed no credential of version {self._version}")
        return status

    def token_in(self, status: Mapping[str, Any]) -> Token:
        text, expiry = status.get("token"), status.get("expirationTimestamp")
        if not (isinstance(text, str) and text.isascii() and text.strip().isprintable()):
            raise self._failure("printed no token that can be sent")
        try:
            left = (
                (datetime.fromisoformat(expiry) - datetime.now(UTC)).total_seconds() if expiry else math.inf
            )
        except (ValueError, TypeError):
            raise self._failure("printed an expiry that isn't a time") from None
        return Token(text.strip(), left)

    def _run(self) -> bytes:
        asks = self._may_ask and all(each and each.isatty() for each in (sys.stdin, sys.stderr))
        seconds = _SIGN_IN_SECONDS if asks else DEADLINE_SECONDS
        spec = {"interactive": asks, **self._about}
        info = json.dumps({"apiVersion": self._version, "kind": "ExecCredential", "spec": spec}, default=str)
        try:
            process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                env={**os.environ, **self._variables, "KUBERNETES_EXEC_INFO": info},
                stdin=None if asks else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if asks else subprocess.PIPE,
                start_new_session=not asks,  # so that its children can be ended with it
            )
        except OSError as error:
            raise self._failure(f"can't be run ({error.strerror})") from None
        with process:
            try:
                output, errors = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:  # which holds what was printed
                raise self._failure(f"didn't finish within {seconds:g} s") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        (os.kill if asks else os.killpg)(process.pid, signal.SIGKILL)
        if process.returncode:
            words = (errors or b"").decode(errors="replace").split()
            said = self._redactor.text(printable(" ".join(words)))
            detail = f" ({said[-300:]})" if said else ""
            raise self._failure(f"exited with {process.returncode}{detail}")
        return output

    def _failure(self, what: str) -> ClusterError:
        return ClusterError(
            f"The kubeconfig's credential plugin {printable(self._command[0])} {what}. "
            "Check that kubectl works with it."
        )
