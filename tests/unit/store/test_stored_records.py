"""Every kind of record that a store holds, field by field. A sample database shows only some of them."""

from pathlib import Path

from pydantic import TypeAdapter

from tests.support.schemas import fields_and_values
from warden.domain.beliefs import Belief
from warden.domain.incidents import Incident
from warden.store.marks import Halt, Judged, Silence, TakenBack, Verified
from warden.store.records import Notice, ReceivedAlert

# A class may be renamed, since only its fields are stored.
RELEASED = set(
    (Path(__file__).parents[2] / "samples/format-1/records.txt")
    .read_text()
    .replace("Lull", "HealthyPeriod")
    .splitlines()
)
SCHEMAS = TypeAdapter(
    Incident | ReceivedAlert | Notice | Belief | Halt | Judged | Silence | TakenBack | Verified
).json_schema()["$defs"]


def test_no_stored_field_or_value_is_lost_or_changes_its_type():
    assert RELEASED - set(fields_and_values(SCHEMAS)) == set()


def test_a_field_that_older_records_lack_has_a_default():
    fields = {line.partition(":")[0] for line in RELEASED}
    records = {field.partition(".")[0] for field in fields}
    required = {
        f"{name}.{key}" for name in records & set(SCHEMAS) for key in SCHEMAS[name].get("required", ())
    }

    assert required - fields == set()
