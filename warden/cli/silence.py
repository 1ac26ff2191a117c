"""`warden silence`, which keeps a workload's alerts from opening incidents for a while.

A silence is written to the ledger before it takes effect, so that none goes unrecorded.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from warden.auth.people import local_user
from warden.cli import options
from warden.domain.errors import BadInput

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
_LONGEST = timedelta(days=366)


@click.command()
@click.argument("workload", metavar="[NAMESPACE/KIND/NAME]", required=False)
@click.option("--until", metavar="TIME", help="Such as 30m, 2h, 1d or 2027-01-31T09:00 (UTC by default).")
@click.option("--lift", is_flag=True, help="End the silence now.")
@click.option("--estate", metavar="NAME", help="Default: every estate.")
@click.option("--reason", default="", help="Kept in the ledger.")
@options.config
def silence(
    workload: str | None, until: str | None, lift: bool, estate: str | None, reason: str, **flags: Any
) -> None:
    """Open no incident for a workload until a given time. With no workload, list the silences."""
    from warden.alerts.subjects import parse_workload
    from warden.assembly.storage import open_ledger, open_store
    from warden.common.text import printable
    from warden.ledger.actors import person
    from warden.ledger.names import SILENCES
    from warden.redaction import redact_text
    from warden.store.marks import Silence, set_silence, silences

    settings, now = options.settings_from(flags), datetime.now(UTC)
    store = open_store(settings)
    if workload is None and not (until or lift):
        rows = [
            f"{s.workload}  {s.estate or 'every estate'}  until {s.until:%F %R} UTC  {s.by}  {s.reason}"
            for s in silences(store, now)
        ]
        click.echo("\n".join(rows) or "Nothing is silenced.")
        return
    if workload is None or bool(until) == lift:
        raise BadInput("Name a workload, and give either --until or --lift.")
    name = parse_workload(workload)
    if estate and settings.estates and estate not in [each.name for each in settings.estates]:
        raise BadInput(
            f"There is no estate {estate}. Choose from {', '.join(e.name for e in settings.estates)}."
        )
    end = _time(until, now) if until else now
    if lift and not any((each.workload, each.estate) == (name, estate) for each in silences(store, now)):
        raise BadInput(f"{name} has no such silence. `warden silence` lists them.")
    made = Silence(
        workload=name, estate=estate, until=end, by=local_user(), reason=redact_text(printable(reason))[:500]
    )
    body = {"workload": name, "estate": estate, "until": end.isoformat(), "reason": made.reason}
    open_ledger(settings).append(SILENCES, actor=person(made.by), kind="silence", body=body)
    set_silence(store, made)
    click.echo(f"{name} is no longer silenced." if lift else f"{name} is silenced until {end:%F %R} UTC.")


def _time(text: str, now: datetime) -> datetime:
    try:
        if span := re.fullmatch(r"(\d{1,6})\s*([mhd])", text.strip().lower()):
            end = now + timedelta(**{_UNITS[span[2]]: int(span[1])})
        else:
            end = datetime.fromisoformat(text.strip())
        end = end.astimezone(UTC) if end.tzinfo else end.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput("--until is not a time. Write it as 30m, 2h, 1d or 2027-01-31T09:00.") from None
    if not now < end <= now + _LONGEST:
        raise BadInput("--until must be in the future, and within a year. Correct it.")
    return end
