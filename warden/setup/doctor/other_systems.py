"""CI systems whose files Warden recognises, and doesn't read."""

import re
from collections.abc import Iterator

from warden.common.text import some
from warden.gitops.git.tree import Tree
from warden.setup.doctor.checks import Finding, unchecked

_FILES = {
    "GitLab CI": r"\.gitlab-ci\.ya?ml",
    "Jenkins": r"Jenkinsfile[\w.-]*",
    "CircleCI": r"\.circleci/.*",
    "Azure Pipelines": r"\.?azure-pipelines[\w./-]*",
    "Cloud Build": r"cloudbuild[\w.-]*\.(ya?ml|json)",
    "Drone": r"\.drone\.\w+",
    "Woodpecker": r"\.woodpecker(\.ya?ml|/.*)",
    "Buildkite": r"\.buildkite/.*",
    "Bitbucket Pipelines": r"bitbucket-pipelines\.yml",
    "Travis CI": r"\.travis\.yml",
    "Tekton": r"\.tekton/.*",
    "CodeBuild": r"buildspec[\w.-]*\.ya?ml",
    "Fleet": r"fleet\.yaml",
    "Atlantis": r"atlantis\.yaml",
}


def other_systems(tree: Tree, base: str) -> Iterator[Finding]:
    paths = tree.repository.paths(tree.commit)
    for system, pattern in _FILES.items():
        if found := list(filter(re.compile(f"(^|/){pattern}$").search, paths)):
            yield unchecked(
                f"Warden doesn't read {system} ({some(found, 3)}).",
                f"Check that it deploys only {base}, and that no other branch gets its credential.",
            )
