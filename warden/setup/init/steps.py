"""What `warden init` does and says. It reads a cluster and a repository, and writes one file."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from warden.assembly.estates import build_cluster, build_gitops
from warden.assembly.forges import git_authorization
from warden.common.settings_files import first_problem
from warden.common.text import some
from warden.domain.errors import BadInput, ClusterError, WardenError
from warden.redaction import Redactor
from warden.settings import load_settings
from warden.settings.estates import EstateSettings
from warden.settings.fields import Strict, WebAddress
from warden.setup.init import reader, settings_file
from warden.setup.init.alertmanager import IN_CLUSTER_URL, alertmanager
from warden.setup.init.coverage import Coverage, CoverageBuilder
from warden.setup.init.github_app import GitHubApp
from warden.setup.init.new_repository import create_repository
from warden.setup.init.origin import Origin, hosting_of, origin_of
from warden.setup.init.settings_file import READER_KUBECONFIG, one_line

_SOURCE_FLAGS = ("repo", "branch", "path", "values", "release", "environment", "namespaces")


class _Address(Strict):
    url: WebAddress | None


class NothingFound(WardenError):
    def __init__(self) -> None:
        super().__init__(
            "No namespace was matched with the repository, so nothing was written. "
            "Check --context and --repo, or give --namespace and --path."
        )


class InitCommand:
    def __init__(
        self, flags: Mapping[str, Any], *, url: str | None, offline: bool, say: Callable[[str], None]
    ) -> None:
        """`flags` are the source flags. `say` takes what is meant for a person, and not for a pipe."""
        self._given = {key: value for key, value in flags.items() if value not in (None, ())}
        self._file: Path = self._given.pop("config", Path("warden.yaml"))
        self._name: str | None = self._given.pop("estate", None)
        self._offline = offline
        self._say = say
        try:
            self._flags = EstateSettings.model_validate({"repo": "."} | self._given)
            self._url = _Address(url=url).url
        except ValidationError as error:
            raise first_problem(error, EstateSettings, "The flags") from None

    def write_settings(self, *, force: bool) -> str:
        """Returns what a person should do next."""
        if not force:
            settings_file.refuse_to_replace(self._file)
        settings_file.write(self._file, self.piece("settings"), force=force)
        return "\n".join(["", *self._next_steps(), ""])

    def create_repository(self, folder: Path) -> str:
        if len(namespaces := self._flags.namespaces) > 1:
            raise BadInput("--new takes one --namespace: production's. Leave the others out.")
        create_repository(folder, namespaces[0] if namespaces else None)
        return (
            f"Created {folder}, with one commit on main. Its README.md says how to give it real images and "
            f"deploy it.\nOnce it runs: warden init --repo {shlex.quote(str(folder))}\n"
        )

    def piece(self, name: str) -> str:
        pieces: dict[str, Callable[[], str]] = {
            "settings": lambda: settings_file.settings_text(self._coverage, self._origin, self._name),
            "rbac": lambda: reader.rbac(self._namespaces(), self._gitops_namespaces()),
            "kubeconfig-script": self._kubeconfig_script,
            "alertmanager": lambda: alertmanager(self._namespaces(), self._url or IN_CLUSTER_URL),
            "github-app": lambda: self._app().manifest(),
            "github-app-link": lambda: self._app().links(),
        }
        return pieces[name]()

    @cached_property
    def _origin(self) -> Origin:
        return origin_of(self._given.get("repo"), self._flags.branch)

    @cached_property
    def _coverage(self) -> Coverage:
        flags, origin, redactor = self._flags, self._origin, Redactor()
        estate = flags.model_copy(update={"repo": origin.read_from, "branch": origin.branch})
        gitops = build_gitops(estate, redactor, partial(self._git_authorization, estate))
        builder = CoverageBuilder(gitops, flags.namespaces)
        if self._offline:
            coverage = builder.without_cluster()
        else:
            try:
                cluster = build_cluster(
                    kubeconfig=flags.kubeconfig,
                    context=flags.context,
                    snapshot=flags.snapshot,
                    redactor=redactor,
                )
                coverage = builder.against(cluster)
            except ClusterError as error:
                raise ClusterError(f"{error} With --offline, only the repository is read.") from error
        found = [f"{e.namespace}: {some(e.workloads)}, from {some(e.sources)}" for e in coverage.covered]
        notes = [*origin.notes, *coverage.notes]
        for title, lines in (("Found", found), ("Left out", coverage.left_out), ("Check these", notes)):
            if lines:
                self._say("\n".join([f"{title}:", *(f"  {one_line(line)}" for line in lines)]))
        if not coverage.covered:
            raise NothingFound
        return coverage

    def _git_authorization(self, estate: EstateSettings) -> str | None:
        """Of the forge that the file already has for this repository."""
        if not self._file.exists():
            return None
        settings = load_settings(self._file)
        described = next((each for each in settings.estates if each.repo == estate.repo), estate)
        return git_authorization(settings, described)()

    def _saved(self) -> tuple[EstateSettings, ...]:
        """The file's estates, which a person may have edited. Flags that describe a source win over it."""
        if not self._file.exists() or any(flag in self._given for flag in _SOURCE_FLAGS):
            return ()
        return load_settings(self._file, source={"estate": self._name} if self._name else None).estates

    def _namespaces(self) -> list[str]:
        if saved := self._saved():
            self._refuse_several_clusters(saved)
            if not (named := [namespace for estate in saved for namespace in estate.namespaces]):
                raise BadInput(f"{self._file} lists no namespaces. Give them with --namespace.")
            return sorted(set(named))
        return sorted(set(self._flags.namespaces)) or [each.namespace for each in self._coverage.covered]

    def _gitops_namespaces(self) -> list[str]:
        """Only those that were named or found, since a binding can't be made in one that doesn't exist."""
        if saved := self._saved():
            told = (each for each in saved if "gitops_namespaces" in each.model_fields_set)
            return sorted({namespace for each in told for namespace in each.gitops_namespaces})
        return [] if self._flags.namespaces else self._coverage.gitops_namespaces

    def _refuse_several_clusters(self, estates: tuple[EstateSettings, ...]) -> None:
        if len({(estate.kubeconfig, estate.context) for estate in estates}) > 1:
            raise BadInput(f"{self._file} describes several clusters. Choose an estate with --estate.")

    def _kubeconfig_script(self) -> str:
        saved = self._saved()
        self._refuse_several_clusters(saved)
        out = (saved and saved[0].kubeconfig) or self._file.parent / READER_KUBECONFIG
        return reader.kubeconfig_script(out, self._flags.kubeconfig, self._flags.context)

    def _app(self) -> GitHubApp:
        saved = self._saved()
        asks_teams = any("/" in (estate.approver or "") for estate in saved)
        return GitHubApp(saved[0].repo if saved else self._origin.repo, url=self._url, asks_teams=asks_teams)

    def _next_steps(self) -> Iterator[str]:
        cluster = reader.cluster_flags(self._flags.kubeconfig, self._flags.context)
        config = "" if self._file == Path("warden.yaml") else f" --config={shlex.quote(str(self._file))}"
        init, url = f"warden init{config}", shlex.quote(self._url or "WARDENS_ADDRESS")
        yield f"Wrote {self._file}. It opens no pull requests until you set its `forge`."
        if self._file.resolve().is_relative_to(Path(self._origin.read_from).resolve()):
            yield f"It is inside the checkout. Keep {READER_KUBECONFIG}, keys and tokens out of git."
        yield f"Later, for alerts:          {init} --print alertmanager --url {url}"
        if (hosting := hosting_of(self._origin.repo)) and hosting.is_github:
            yield f"Later, for pull requests:   {init} --print github-app-link"
        yield "\nNext (leave off a pipe to read what it would do):"
        yield f"  1. Create the reader:     {init} --print rbac | kubectl{cluster} apply -f -"
        yield f"  2. Write its kubeconfig:  {init}{cluster} --print kubeconfig-script | sh"
        yield f"  3. Check it all:          warden doctor{config}"
