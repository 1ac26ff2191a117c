"""Prints the demo's numbered steps and their facts, on standard output. Progress goes to standard error."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from warden.common.text import printable
from warden.lab.demo.service import Json

_DIFF_STYLES = {"+": "green", "-": "red"}


class Transcript:
    def __init__(self, *, is_recorded: bool) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._mark = " [recorded]" if is_recorded else ""
        self._steps = 0

    def step(self, title: str) -> None:
        self._steps += 1
        self._print(Text.assemble("\n", (f"{self._steps}. {title}", "bold"), (self._mark, "yellow")))

    def say(self, text: str, style: str = "") -> None:
        self._print(Text(f"   {printable(text)}", style))

    def fact(self, label: str, text: str, style: str = "") -> None:
        self._print(Text.assemble((f"   {label:<11}", "dim"), (printable(text), style)))

    def calls(self, calls: Iterable[Json], agent: str) -> None:
        for call in calls:
            if call["agent"] != agent:
                continue
            if call["allowed"]:
                self.fact("gate", f"allowed {call['tool']}")
            else:
                self.fact("gate", f"denied {call['tool']}: {call['reason']}", "red")

    def diff(self, diff: str) -> None:
        for line in diff.splitlines():
            if line.startswith("+++ "):
                self.fact("patch", line.removeprefix("+++ b/"))
            elif not line.startswith(("diff ", "--- ", "@@")):
                self.say(line, _DIFF_STYLES.get(line[:1], "dim"))

    def _print(self, text: Text) -> None:
        # A terminal that lacks a character, such as an arrow, must not end the demo.
        encoding = self._console.encoding
        text.plain = text.plain.encode(encoding, errors="replace").decode(encoding)
        self._console.print(text)
