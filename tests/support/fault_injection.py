"""One chosen call that goes otherwise, as when the process dies there."""


class Crash(BaseException):
    pass


def once(monkeypatch, owner, method, instead, applies=lambda *_, **__: True):
    """`instead` takes the place of the first such call, and is given a way to make it."""
    original = getattr(owner, method)

    def wrapped(self, *arguments, **keywords):
        if not applies(*arguments, **keywords):
            return original(self, *arguments, **keywords)
        monkeypatch.setattr(owner, method, original)
        return instead(lambda: original(self, *arguments, **keywords))

    monkeypatch.setattr(owner, method, wrapped)


def crash_after(call):
    call()
    raise Crash


def of_kind(kind):
    return lambda *_, **entry: entry["kind"] == kind
