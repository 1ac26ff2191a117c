"""Reads an export a line at a time, and hashes the lines as Warden wrote them.

Copying a file through Windows may change its encoding or its line ends. That is undone first, so that it
isn't taken for tampering.
"""

import hashlib
import io
import json

from warden.auditor.fields import Fields, parse
from warden.auditor.findings import Broken, Check

LONGEST_LINE = 16 * 2**20


def decoded(file: io.BufferedReader) -> io.TextIOWrapper:
    encoding = json.detect_encoding(file.peek(4))  # PowerShell's `>` writes UTF-16
    return io.TextIOWrapper(file, encoding, errors="replace", newline="\n")


class Lines:
    def __init__(self, file: io.TextIOWrapper) -> None:
        self.number = 0
        self._file, self._earlier, self._current = file, hashlib.sha256(), b""

    def next(self) -> Fields:
        self.number += 1
        self._earlier.update(self._current)
        line = self._file.readline(LONGEST_LINE + 1)
        if not line:
            reason = "the file is empty" if self.number == 1 else "the file has no trailer, so it was cut"
            raise Broken(Check.FORMAT, reason)
        if len(line) > LONGEST_LINE:
            raise Broken(Check.FORMAT, f"it is longer than {LONGEST_LINE // 2**20} MiB")
        if not line.isascii():
            raise Broken(Check.FORMAT, "it isn't ASCII, as an export is")
        self._current = line.removesuffix("\n").removesuffix("\r").encode() + b"\n"
        try:
            return parse(line)
        except Broken as broken:
            if line.endswith("\n"):
                raise
            raise Broken(Check.FORMAT, f"{broken.reason}, and the file was cut within it") from None

    def earlier_digest(self) -> str:
        """Of every line before the current one."""
        return self._earlier.hexdigest()

    def expect_end(self) -> None:
        while line := self._file.readline(LONGEST_LINE):
            self.number += 1
            if line.strip("\r\n"):
                raise Broken(Check.FORMAT, "it comes after the trailer")
