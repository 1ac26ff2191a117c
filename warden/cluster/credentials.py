"""Finds an API server's address, and the credential that Warden shows it.

They come from a kubeconfig, from the pod's own service account, or for AKS from Entra. The Kubernetes client
does the loading, but any step of it that could wait for ever is given a deadline here.
"""

import os
import re
import ssl
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import yaml
from kubernetes import config

from warden.cluster.aks import Aks, Federation
from warden.cluster.plugin import Plugin
from warden.cluster.tokens import RenewedToken, within
from warden.common.text import decode
from warden.domain.errors import BadInput, ClusterError
from warden.redaction import Redactor

_PROVIDER_SECONDS = 30.0

Result = TypeVar("Result")


def from_kubeconfig(
    settings: Any, kubeconfig: Path | None, context: str | None, redactor: Redactor
) -> RenewedToken | None:
    """Fills in the client's settings. Returns a token only where Warden has to renew it itself."""
    # As kubectl finds it. The client's own search misses a list of files, and prints to standard output.
    usual = os.environ.get("KUBECONFIG") or "~/.kube/config"
    loader = None
    try:
        if kubeconfig:
            document = yaml.safe_load(decode(kubeconfig.read_bytes()))
            loader = _Loader(document, context, str(kubeconfig.resolve().parent))
        elif any(Path(path).expanduser().is_file() for path in usual.split(os.pathsep)):
            merged = config.kube_config.KubeConfigMerger(usual).config
            loader = _Loader(merged, context, None)
        if loader:
            in_time(partial(loader.load_and_set, settings))
        else:
            config.load_incluster_config(settings)
        if not re.fullmatch(r"https?://\S+", settings.host):
            raise ValueError("no server")
        if not all(value.strip().isprintable() for value in settings.api_key.values()):
            raise ValueError("the token can't be sent")
        return _from_plugin(settings, loader.plugin(redactor)) if loader and loader.plugin else None
    except (
        config.ConfigException,
        yaml.YAMLError,
        OSError,
        TypeError,
        AttributeError,
        KeyError,
        ValueError,
    ) as error:
        # A parser's message may quote the file, and so a token.
        cause = getattr(error, "strerror", None) or "it is missing, malformed, or lacks that context"
        raise BadInput(
            f"Can't use the kubeconfig{f' {kubeconfig}' if kubeconfig else ''}: {cause}. "
            "Give a working one with --kubeconfig, or make one with `warden init --print kubeconfig-script`."
        ) from error


def from_aks(settings: Any, aks: Aks) -> RenewedToken:
    try:
        ssl.create_default_context(cadata=aks.certificate_authority)
    except (ssl.SSLError, ValueError, TypeError):
        raise BadInput("`aks.certificate_authority` holds no readable certificate. Copy it again.") from None
    settings.host, settings.ca_cert_data = aks.server.rstrip("/"), aks.certificate_authority
    return RenewedToken(Federation(aks).token)


def in_time(call: Callable[[], Result]) -> Result:
    """For a call in which the client may ask an `auth-provider`, which it does with no deadline."""
    try:
        return within(_PROVIDER_SECONDS, call)
    except TimeoutError:
        raise ClusterError(
            f"The kubeconfig gave no credential within {_PROVIDER_SECONDS:g} s. Check its auth-provider."
        ) from None


class _Loader(config.kube_config.KubeConfigLoader):
    """Notes an exec plugin without running it, so that `plugin.py` can run it with a deadline."""

    _user: Any
    _cluster: Any
    _get_base_path: Callable[[str | None], str]
    plugin: Callable[[Redactor], Plugin] | None = None

    def __init__(self, document: Any, context: str | None, folder: str | None) -> None:
        config.kube_config.KubeConfigLoader.__init__(self, document, context, config_base_path=folder)

    def _load_from_exec_plugin(self) -> bool:
        if "exec" in self._user:
            folder = self._get_base_path(self._user.path)
            self.plugin = partial(Plugin, self._user.value["exec"], self._cluster.value, folder)
        return self.plugin is not None


def _from_plugin(settings: Any, plugin: Plugin) -> RenewedToken | None:
    status = plugin.status()
    if not status.get("token"):
        settings.cert_file, settings.key_file = (
            config.kube_config.FileOrData(status, None, key, base64_file_content=False).as_file()
            for key in ("clientCertificateData", "clientKeyData")
        )
        return None
    unused = [status]
    token = RenewedToken(lambda: plugin.token_in(unused.pop() if unused else plugin.status()))
    token.current()
    return token
