"""The stand-in's one repository: GitHub's git and pull request operations, on a real bare repository."""

import base64
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.forge_git import PERSON, git, merge_in_bare, resolve, run_git

BOT = "warden[bot]"
_REPOSITORY_ID = 7


class Refusal(Exception):
    def __init__(self, status, message, **more):
        self.status = status
        self.body = {"message": message, "documentation_url": "https://docs.github.com/rest", **more}


def _invalid(message):
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def _page(request, items):
    size = min(int(request.query.get("per_page", 30)), 100)
    return items[(int(request.query.get("page", 1)) - 1) * size :][:size]


def _account(login):
    """Whole, because an event's schema is a choice of several, which the description can't fill in."""
    links = "avatar html followers following gists starred subscriptions organizations repos events"
    urls = {f"{name}_url": "" for name in (*links.split(), "received_events")}
    plain = {"id": 1, "node_id": "", "gravatar_id": "", "url": "", "type": "User", "site_admin": False}
    return {"login": login} | plain | urls


def _team(name):
    slug = name.partition("/")[2]
    texts = ("node_id", "url", "html_url", "members_url", "repositories_url", "description", "permission")
    return {"id": 1, "name": slug.title(), "slug": slug} | dict.fromkeys(texts, "")


@dataclass
class Pull:
    number: int
    title: str
    body: str
    head: str
    base: str
    state: str = "open"
    merge_commit: str | None = None
    from_fork: bool = False
    draft: bool = False
    head_commit: str = ""
    base_before_merge: str | None = None
    comments: list = field(default_factory=list)
    commenters: list = field(default_factory=list)
    requested: list = field(default_factory=list)  # logins, and teams as OWNER/SLUG
    ever_requested: list = field(default_factory=list)


class Repository:
    def __init__(self, git_dir, full_name):
        self.git_dir = git_dir
        self.full_name = full_name
        self.pulls = {}
        self.statuses = []
        self.has_drafts = True
        self._owner = full_name.partition("/")[0]
        self.collaborators = {PERSON, f"{self._owner}/approvers"}

    def merge(self, number, *, squash=False):
        pull = self.pulls[number]
        assert pull.state == "open"
        assert not pull.draft
        self._follow(pull)
        pull.base_before_merge = resolve(self.git_dir, pull.base)
        pull.merge_commit = merge_in_bare(self.git_dir, pull.head, pull.base, squash=squash)
        pull.state = "closed"
        return pull.merge_commit

    def delete_branch(self, branch):
        git(self.git_dir, "update-ref", "-d", f"refs/heads/{branch}")
        for pull in self.pulls.values():
            if pull.head == branch:
                pull.state = "closed"

    def get_ref(self, request, ref):
        return 200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": self._existing(f"refs/{ref}")}}

    def create_ref(self, request):
        ref, sha = request.json["ref"], request.json["sha"]
        if not ref.startswith("refs/heads/warden/"):  # the rulesets of docs/forges.md
            raise Refusal(422, "Reference update failed")
        if run_git(self.git_dir, "update-ref", ref, sha, "").returncode != 0:
            raise Refusal(422, "Reference already exists")
        return 201, {"ref": ref, "object": {"type": "commit", "sha": sha}}

    def get_commit(self, request, commit_sha):
        return 200, self._commit(commit_sha)

    def create_commit(self, request):
        body = request.json
        parents = [word for parent in body.get("parents", ()) for word in ("-p", parent)]
        sha = git(
            self.git_dir, "commit-tree", *parents, body["tree"], stdin=body["message"].encode(), who=BOT
        )
        return 201, self._commit(sha)

    def compare(self, request, basehead):
        counts = git(self.git_dir, "rev-list", "--left-right", "--count", basehead)
        behind, ahead = map(int, counts.split())
        status = [["identical", "ahead"], ["behind", "diverged"]][behind > 0][ahead > 0]
        return 200, {"status": status, "ahead_by": ahead, "behind_by": behind, "total_commits": ahead}

    def get_tree(self, request, tree_sha):
        return 200, self._tree(tree_sha)

    def create_tree(self, request):
        lines = "".join(f"{each['mode']} {each['sha']}\t{each['path']}\0" for each in request.json["tree"])
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            git(self.git_dir, "read-tree", request.json.get("base_tree", "--empty"), **index)
            git(self.git_dir, "update-index", "-z", "--index-info", stdin=lines.encode(), **index)
            return 201, self._tree(git(self.git_dir, "write-tree", **index))

    def get_blob(self, request, file_sha):
        content = run_git(self.git_dir, "cat-file", "blob", file_sha).stdout
        return 200, {"sha": file_sha, "encoding": "base64", "content": base64.encodebytes(content).decode()}

    def list_pull_commits(self, request, pull_number):
        self._follow(pull := self._pull(pull_number))
        since = f"{pull.base_before_merge or pull.base}..{pull.head_commit}"
        lines = map(str.split, self._read("rev-list", "--reverse", "--parents", since).splitlines())
        commits = [{"sha": sha, "parents": [{"sha": each} for each in parents]} for sha, *parents in lines]
        return 200, _page(request, commits)

    def create_blob(self, request):
        content = request.json["content"].encode()
        if request.json.get("encoding") == "base64":
            content = base64.b64decode(content)
        return 201, {"sha": git(self.git_dir, "hash-object", "-w", "--stdin", stdin=content)}

    def list_pulls(self, request):
        state = request.query.get("state", "open")
        # As on GitHub, a `head` without an owner filters nothing.
        owner, qualified, branch = request.query.get("head", "").partition(":")
        found = [
            self._listed(pull)
            for pull in reversed(self.pulls.values())
            if state in ("all", pull.state) and (not qualified or (owner, branch) == (self._owner, pull.head))
        ]
        return 200, found[: int(request.query.get("per_page", 30))]

    def get_pull(self, request, pull_number):
        return 200, self._whole(self._pull(pull_number))

    def create_pull(self, request):
        title, body, head, base = (request.json.get(name) for name in ("title", "body", "head", "base"))
        for pull in self.pulls.values():
            if (pull.head, pull.base, pull.state, pull.from_fork) == (head, base, "open", False):
                raise _invalid(f"A pull request already exists for {self._owner}:{head}.")
        if not run_git(self.git_dir, "rev-list", f"refs/heads/{base}..refs/heads/{head}").stdout:
            raise _invalid(f"No commits between {base} and {head}")
        draft = request.json.get("draft", False)
        if draft and not self.has_drafts:
            raise _invalid("Draft pull requests are not supported in this repository.")
        number = len(self.pulls) + 1
        self.pulls[number] = Pull(number, title, body, head, base, draft=draft)
        return 201, self._whole(self.pulls[number])

    def update_pull(self, request, pull_number):
        pull = self._pull(pull_number)
        if "state" in request.json and pull.merge_commit:
            raise _invalid("The state of a merged pull request cannot be changed.")
        pull.state, pull.body = request.json.get("state", pull.state), request.json.get("body", pull.body)
        return 200, self._whole(pull)

    def request_reviewers(self, request, pull_number):
        pull = self._pull(pull_number)
        teams = [f"{self._owner}/{slug}" for slug in request.json.get("team_reviewers", ())]
        names = [name.lower() for name in (*request.json.get("reviewers", ()), *teams)]
        if not self.collaborators.issuperset(names):
            raise Refusal(422, "Reviews may only be requested from collaborators.")
        pull.requested += names
        pull.ever_requested += names
        return 201, self._listed(pull) | {
            "requested_reviewers": [_account(name) for name in pull.requested if "/" not in name],
            "requested_teams": [_team(name) | {"parent": None} for name in pull.requested if "/" in name],
        }

    def list_events(self, request, issue_number):
        event = {"id": 1, "event": "review_requested", "performed_via_github_app": None}
        event |= dict.fromkeys(("node_id", "url", "commit_id", "commit_url", "created_at"), "")
        event |= dict.fromkeys(("actor", "review_requester"), _account(BOT))
        asked = [
            {"requested_team": _team(name) | {"parent": None}}
            if "/" in name
            else {"requested_reviewer": _account(name)}
            for name in self._pull(issue_number).ever_requested
        ]
        return 200, _page(request, [event | each for each in asked])

    def list_comments(self, request, issue_number):
        pull = self._pull(issue_number)
        comments = zip(pull.comments, pull.commenters, strict=True)
        return 200, _page(request, [{"body": text, "user": _account(by)} for text, by in comments])

    def create_comment(self, request, issue_number):
        self.comment(issue_number, request.json["body"], BOT)
        return 201, {"body": request.json["body"], "user": _account(BOT)}

    def comment(self, number, text, by):
        self._pull(number).comments.append(text)
        self._pull(number).commenters.append(by)

    def post_status(self, commit, state, description, *, url, context, by):
        status = {"state": state, "description": description, "target_url": url, "context": context}
        self.statuses.append((commit, status | {"id": len(self.statuses) + 1, "creator": _account(by)}))

    def list_statuses(self, request, ref):
        return 200, _page(request, [status for commit, status in reversed(self.statuses) if commit == ref])

    def _follow(self, pull):
        if pull.state == "open":
            pull.head_commit = resolve(self.git_dir, f"refs/heads/{pull.head}") or pull.head_commit

    def _existing(self, revision):
        if sha := resolve(self.git_dir, revision):
            return sha
        raise Refusal(404, "Not Found")

    def _read(self, *arguments):
        result = run_git(self.git_dir, *arguments)
        if result.returncode != 0:
            raise Refusal(404, "Not Found")
        return result.stdout.decode()

    def _commit(self, sha):
        tree, *parents = self._read("log", "--no-walk", "--format=%T %P", sha).split()
        return {"sha": sha, "tree": {"sha": tree}, "parents": [{"sha": parent} for parent in parents]}

    def _tree(self, sha):
        entries = []
        for line in self._read("ls-tree", "-z", sha).split("\0")[:-1]:
            description, _, path = line.partition("\t")
            entries.append(dict(zip(("mode", "type", "sha"), description.split(), strict=True), path=path))
        return {"sha": sha, "tree": entries, "truncated": False}

    def _pull(self, number):
        if int(number) not in self.pulls:
            raise Refusal(404, "Not Found")
        return self.pulls[int(number)]

    def _listed(self, pull):
        self._follow(pull)

        def side(branch, repository_id):
            return {"ref": branch, "label": f"{self._owner}:{branch}", "repo": {"id": repository_id}}

        return {
            "number": pull.number,
            "html_url": f"https://github.example/{self.full_name}/pull/{pull.number}",
            "state": pull.state,
            "title": pull.title,
            "body": pull.body,
            "draft": pull.draft,
            "user": _account(BOT),
            "head": side(pull.head, _REPOSITORY_ID + pull.from_fork) | {"sha": pull.head_commit},
            "base": side(pull.base, _REPOSITORY_ID) | {"sha": ""},
            # Until the merge, GitHub names a trial merge here.
            "merge_commit_sha": pull.merge_commit or "7" * 40,
        }

    def _whole(self, pull):
        merged = pull.merge_commit is not None
        return self._listed(pull) | {"merged": merged, "merged_by": {"login": PERSON} if merged else None}
