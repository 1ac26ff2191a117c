"""Runs `warden doctor`, and reads its report."""

import json

from tests.support.recorded_shop import warden


class Report:
    def __init__(self, checks, output=""):
        self.checks, self.output = {check["name"]: check for check in checks}, output

    def named(self, status):
        return {name for name, check in self.checks.items() if check["status"] == status}

    def says(self, name, status, words=""):
        check = self.checks[name]
        found = [each for each in check["findings"] if each["status"] == status and words in each["what"]]
        assert check["status"] == status and found, check


def doctor(folder, settings, *flags):
    (folder / "warden.yaml").write_text(json.dumps(settings))
    result = warden("doctor", "--json", "--config", folder / "warden.yaml", *flags)
    document = json.loads(result.stdout)
    assert result.exit_code == bool(document["failed"])
    for finding in (each for check in document["checks"] for each in check["findings"]):
        assert bool(finding["remedy"]) == (finding["status"] != "passed"), finding
    return Report(document["checks"], result.output)
