"""Finds the network addresses in a workload's settings, and the Service that each one names.

Kubernetes doesn't record who calls whom, so Warden reads it from settings such as
`DATABASE_URL=postgres://db:5432/shop`, or `REDIS_HOST` beside `REDIS_PORT`. An address is kept even if its
Service doesn't exist, since that may be the fault.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from warden.diagnosis.graph.configuration import Objects, Setting, expanded, settings_of
from warden.diagnosis.logs.wording import mentions
from warden.domain.objects import Object, Ref, at, list_at, mapping_at, pod_spec, ref_of

_MAX_SETTING_CHARACTERS = 64 * 1024
_MAX_ADDRESSES = 200
_HOST = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}"
_URL = re.compile(
    rf"\b([a-z][a-z0-9+]{{1,20}})://(?:[^\s/@]{{0,200}}@)?({_HOST})(?::(\d{{1,5}}))?([/?][^\s\"';|)]*)?"
)
_HOST_AND_PORT = re.compile(rf"(?<![\w./:$-])({_HOST}):(\d{{2,5}})(?![\w:.-])")
_HOST_KEY = re.compile(r"(?i)(host(name)?|addr(ess)?|server|service|svc|endpoint|upstream|backend|broker)s?$")
_HOST_ENTRY = re.compile(
    rf"""(?m)(?:^|--|(?<=\S) (?=\w+=))[ \t"]*([\w.-]{{1,60}})"?[ \t]*[=:][ \t]*["']?({_HOST})["',]*(?=\s|$)"""
)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
# A proxy's configuration names a group of servers, and then uses that name as if it were a host.
_SERVER_GROUP = re.compile(r"\bupstream\s+([\w.-]+)\s*\{")
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "redis": 6379, "amqp": 5672, "mysql": 3306}
_DEFAULT_PORTS |= {"postgres": 5432, "postgresql": 5432, "mongodb": 27017, "nats": 4222}
_TOP_LEVEL_DOMAINS = ("com", "org", "net", "io", "gov", "edu", "test", "local", "internal", "example")
_LOCAL = ("localhost", "127.0.0.1")


@dataclass(frozen=True, kw_only=True)
class Address:
    host: str
    port: int | None = None
    scheme: str | None = None
    path: str = ""
    setting_name: str
    setting: Setting = field(compare=False)
    service: Ref | None = field(compare=False)  # the Service that it would be, whether or not there is one
    # Set if the host seems to be a Service in a namespace that Warden didn't read.
    unread_namespace: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def is_outside(self) -> bool:
        return self.service is None and self.host not in _LOCAL

    @property
    def is_local(self) -> bool:
        return self.host in _LOCAL

    @property
    def server(self) -> tuple[object, ...]:
        """Equal for two spellings of one address, such as `db:5432` and `db.shop.svc:5432`."""
        return self.service or self.host, self.port, self.scheme

    def resolves(self, objects: Objects) -> bool:
        service = objects.get(self.service) if self.service else None
        if service is None:
            return False
        is_headless = at(service, "spec", "clusterIP") == "None"
        return is_headless or self.port is None or self.port in service_ports(service)

    def appears_in(self, text: str, objects: Objects) -> bool:
        """Whether an error names this address: by its host, its Service's name or its cluster IP."""
        service = objects.get(self.service) if self.service else None
        names = [self.host, *(ip for ip in list_at(service, "spec", "clusterIPs") if ip != "None")]
        names += _LOCAL if self.is_local else ()
        if self.service:
            name, namespace = self.service.name, self.service.namespace
            names += [name, f"{name}.{namespace}", f"{name}.{namespace}.svc.cluster.local"]
        return any(mentions(text, name) for name in names)


def service_ports(service: Object) -> list[int]:
    return [port.get("port") for port in mapping_at(service, "spec", "ports").values()]


def addresses_of(workload: Object, objects: Objects) -> list[Address]:
    settings = settings_of(workload, objects)
    aliases = {
        name for alias in list_at(pod_spec(workload), "hostAliases") for name in list_at(alias, "hostnames")
    }
    namespace = ref_of(workload).namespace
    by_container: dict[str, dict[str, str]] = {setting.container: {} for setting in settings}
    for setting in settings:
        if setting.is_variable:
            by_container[setting.container][setting.name] = setting.text
    found = []
    for setting in settings:
        variables = by_container[setting.container]
        text = expanded(_COMMENT.sub("", setting.text[:_MAX_SETTING_CHARACTERS]), variables)
        for scheme, host, port, path in _parse(setting, text, variables, namespace, objects):
            host = host.rstrip(".")
            if host != "0.0.0.0" and not host.isdigit() and scheme not in ("file", "unix", "sqlite"):
                service = None if host in aliases else _service_named(host.lower(), namespace, objects)
                is_read = service is not None and _is_read(service.namespace, namespace, objects)
                number = int(port) if port.isdigit() else _DEFAULT_PORTS.get(scheme)
                found.append(
                    Address(
                        host=host,
                        port=number,
                        scheme=scheme or None,
                        path=path,
                        setting_name=setting.name,
                        setting=setting,
                        service=service if is_read else None,
                        unread_namespace=service.namespace if service and not is_read else None,
                    )
                )
    # A script that only uses a variable adds no address of its own.
    in_variables = {(a.host, a.port) for a in found if a.setting.is_variable}
    own = (
        a
        for a in found
        if a.setting.is_variable or a.host in a.setting.text or (a.host, a.port) not in in_variables
    )
    return list(dict.fromkeys(own))[:_MAX_ADDRESSES]


def _parse(
    setting: Setting, text: str, variables: dict[str, str], namespace: str, objects: Objects
) -> Iterator[tuple[str, str, str, str]]:
    """Yields the scheme, host, port and path of each address in the text. A missing part is empty."""
    groups = _SERVER_GROUP.findall(text)
    yield from (url for url in _URL.findall(text) if url[1] not in groups)
    text = _URL.sub(" ", text)
    yield from (("", host, port, "") for host, port in _HOST_AND_PORT.findall(text))
    text = _HOST_AND_PORT.sub(" ", text)
    is_one_value = setting.is_variable and "=" not in text
    entries = [(setting.name, text)] if is_one_value else _HOST_ENTRY.findall(text)
    values = variables if is_one_value else dict(entries)
    for key, host in entries:
        is_host = _HOST_KEY.search(key) or Ref(namespace, "Service", host) in objects or ".svc" in host
        if (
            is_host
            and re.fullmatch(_HOST, host)
            and host.lower() not in ("true", "false")
            and not key.endswith("_NAME")
        ):
            stem = _HOST_KEY.sub("", key)
            port = ""
            if stem or key == "host":  # DB_HOST goes with DB_PORT, but a bare PORT is where it listens
                port = values.get(f"{stem}PORT") or values.get(f"{stem}port") or ""
            yield "", host, port, ""
    if not setting.is_variable:
        # The host that a script hands to a network tool.
        for host, port in re.findall(
            rf"\b(?:nc|nslookup|ping|getent hosts)(?: +-\w+(?: +\d+)?)* +({_HOST})(?: +(\d+))?", text
        ):
            yield "", host, port, ""


def _service_named(host: str, namespace: str, objects: Objects, *, is_alias: bool = False) -> Ref | None:
    """The Service that cluster DNS finds for NAME or NAME.NAMESPACE. A pod's name may come first."""
    bare = re.sub(r"\.svc(\.cluster\.local)?$", "", host)
    labels = bare.split(".")
    if host in _LOCAL or labels[-1].isdigit():
        return None
    own = Ref(namespace, "Service", labels[-1])
    if len(labels) == 1 or (len(labels) == 2 and at(objects.get(own), "spec", "clusterIP") == "None"):
        ref = own
    else:
        ref = Ref(labels[-1], "Service", labels[-2])
        is_known = bare != host or _is_read(ref.namespace, namespace, objects)
        if len(labels) > 3 or not (is_known or (len(labels) == 2 and labels[-1] not in _TOP_LEVEL_DOMAINS)):
            return None
    if alias := at(objects.get(ref), "spec", "externalName"):
        return None if is_alias else _service_named(alias.rstrip("."), ref.namespace, objects, is_alias=True)
    return ref


def _is_read(namespace: str, home: str, objects: Objects) -> bool:
    return namespace == home or Ref("", "Namespace", namespace) in objects
