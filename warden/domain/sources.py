"""Says where in a repository an environment is defined, and how it is rendered.

A `Source` starts at a root `Folder`. With Flux or Argo CD, that folder may only declare another one, so a
source also lists the `Link`s to follow. They are followed again at each commit, since a commit can change the
declaration too.
"""

from dataclasses import dataclass, field

from warden.domain.objects import Ref

# For each folder that holds very many applications, the members that an investigation needs.
Selection = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True, kw_only=True)
class RemoteChart:
    url: str
    name: str
    version: str
    digest: str | None = None  # where set, it decides which version is deployed
    lock: tuple[str, str] | None = None  # the versions that are asked for, and the one that a lock file has


@dataclass(frozen=True, kw_only=True)
class Folder:
    """A path, and what the user, Flux or Argo CD adds from outside. Structured parts are JSON, to hash."""

    path: str
    namespace: str = ""  # for objects that name none
    recurse: bool = True
    include: tuple[str, ...] = ()  # patterns for the files of a plain folder
    exclude: tuple[str, ...] = ()
    only: Selection = ()
    release: str | None = None
    environment: str | None = None  # of the helmfile that `path` names
    chart: RemoteChart | None = None
    has_defaults: bool = True  # Flux can leave a chart's own values.yaml out
    value_files: tuple[str, ...] = ()
    # Layers over the files, weakest first. These and the next two are not redacted, so are never stored.
    values: tuple[str, ...] = field(default=(), repr=False)
    parameters: tuple[tuple[str, str, bool], ...] = field(default=(), repr=False)  # name, value, "is text"
    variables: tuple[tuple[str, str], ...] | None = field(default=None, repr=False)  # Flux's postBuild
    has_unknown_variables: bool = False
    overlay: str | None = field(default=None, repr=False)  # fields that are set in its kustomization
    shaped_by: tuple[str, ...] = ()  # other paths that decide these settings, or would if they existed
    unrendered: str | None = None  # why only the values can be read, and not the chart's objects
    # True if only the chart's dependencies are missing, so that some of its own templates can be rendered.
    lacks_dependencies: bool = False
    # Why nothing of it can be rendered.
    declined: str | None = None
    doubt: str | None = field(default=None, compare=False)  # why its render may not be what is deployed


@dataclass(frozen=True)
class Link:
    declaration: Ref  # the object in the folder before
    name: str  # of what it declares: an ApplicationSet, or an Application with many sources, has several
    borrowed: tuple[str, ...] = ()  # files elsewhere that define what the declaration refers to
    only: Selection = ()
    parameters: tuple[tuple[str, str], ...] = ()  # of an ApplicationSet's generator, where git lacks them


@dataclass(frozen=True)
class Source:
    root: Folder
    via: tuple[Link, ...] = ()
    focus: tuple[str, ...] = field(default=(), compare=False)  # the names that it was looked up by
    namespace: str = ""  # where it was found deployed, if nothing in git says so
    operated: tuple[Ref, ...] = field(default=(), compare=False)  # objects that were seen to own workloads
    live_application: str | None = None  # whose settings the root holds, where git doesn't declare it

    @property
    def application(self) -> str | None:
        """The name of the Argo CD Application that deploys it."""
        if self.via and self.via[-1].declaration.kind.startswith("Application"):
            return self.via[-1].name.partition("#")[0]
        return self.live_application

    @property
    def is_declared(self) -> bool:
        """Something says how its folder is deployed."""
        return bool(self.via or self.root.environment or self.live_application)

    @property
    def has_guessed_values(self) -> bool:
        return bool(self.root.doubt and self.root.value_files) and not self.live_application

    def __str__(self) -> str:
        root, path = self.root, self.root.path or "."
        if root.environment:
            path = f"{path}, environment {root.environment}"
            path = f"release {root.release} of {path}" if root.release else path
        elif self.has_guessed_values:
            path = f"{path} with {root.value_files[-1]}"
        if self.live_application:
            return f"Application {self.live_application} (from the cluster)"
        if not self.via:
            return path
        link = self.via[-1]
        kind = link.declaration.kind.removesuffix("Set")
        known = [value for _, value in link.parameters if "*" in link.name and value not in link.name]
        name = f"{link.name} for {', '.join(known)}" if known else link.name
        return f"{kind} {name} (from {path})"
