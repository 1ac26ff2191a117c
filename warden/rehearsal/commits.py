"""What a rehearsal asks of git beyond what an investigation does: a ref's commit, and its trailers."""

import re

from warden.domain.errors import BadInput
from warden.gitops.git.repository import Repository

_REF = re.compile(r"[\w@][\w./@^~{}+-]{0,254}")


class Commits(Repository):
    def resolve(self, ref: str, flag: str) -> str:
        """Of a remote repository, a ref is a branch, a tag or a whole commit id."""
        if _REF.fullmatch(ref):
            names = [self._mirror.fetch(ref)] if self._mirror else [ref, f"refs/remotes/origin/{ref}"]
            for name in names:
                found = self._git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}", accept=(1, 128))
                if found:
                    return found.strip()
        raise BadInput(f"{self.name} has no commit {ref[:80]!r}. Check {flag}.")

    def trailers(self, commit: str, key: str) -> list[str]:
        layout = f"--format=%(trailers:key={key},valueonly,unfold)"
        values = self._git("log", "-1", "--no-show-signature", layout, commit, "--")
        return [value.strip() for value in values.split("\n") if value.strip()]
