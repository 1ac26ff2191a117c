"""What a renderer promises before it runs: the files that it will read, and a function that renders them.

Planning is much cheaper than rendering. The file list alone gives the cache key, the paths for `git log`, and
the answer to whether an edit can affect a source.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from warden.domain.errors import RenderError

# A folder that leads to more files than this is narrowed to the members that an investigation needs.
LARGE_FOLDER_FILES = 150


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that a render reads. The renderer sees these files and no others.

    `members` maps each kustomization's folder to its resources, and each resource to the files that it leads
    to. `large_folders` has the same shape, for the folders that lead to more than `LARGE_FOLDER_FILES` files.
    """

    files: frozenset[str]
    run: Callable[[], list[tuple[str, str]]] = list  # gives (file, YAML) pairs; the file may be ""
    problem: RenderError | None = None  # why it can't run
    folders: frozenset[str] = frozenset()  # where a file that is added or removed counts too
    secret_files: frozenset[str] = frozenset()
    own_files: frozenset[str] = frozenset()  # those that are meant for this environment alone
    fetched: tuple[bytes, ...] = field(default=(), repr=False)  # charts from elsewhere
    remote_bases: tuple[str, ...] = ()  # their objects are missing from what `run` gives
    left_out: frozenset[str] = frozenset()  # a sentence for each plugin whose objects are missing too
    members: Mapping[str, Mapping[str, frozenset[str]]] = field(default_factory=dict)
    large_folders: Mapping[str, Mapping[str, frozenset[str]]] = field(default_factory=dict)
