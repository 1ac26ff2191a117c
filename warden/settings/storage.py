"""The `store` and `pubsub` sections: where state is kept, and how replicas hand each other work."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from warden.settings.fields import Strict, shaped

Project = Annotated[str, shaped(r"[a-z0-9][a-z0-9.:-]{0,99}", "it isn't a project's id. Correct it")]
Database = Annotated[str, shaped(r"\(default\)|[a-z][a-z0-9-]{0,62}", "it isn't a database's id. Correct it")]
Prefix = Annotated[str, shaped(r"[a-zA-Z0-9][\w-]{0,62}", "use up to 63 letters, digits, - and _")]


class StoreSettings(Strict):
    kind: Literal["sqlite", "firestore"] = "sqlite"
    project: Project | None = None
    database: Database = "(default)"
    prefix: Prefix = "default"  # installations that share a database each have their own

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "firestore" and not self.project:
            raise ValueError("Firestore needs `project`. Add it")
        if self.kind == "sqlite" and self.project:
            raise ValueError("`project` is for Firestore. Add `kind: firestore`, or remove it")
        return self


class PubSubSettings(Strict):
    project: Project | None = None  # for names that aren't whole paths
    subscription: str | None = None
    work_topic: str | None = None
    cpu_always_allocated: bool = False  # on Cloud Run, which doesn't tell a container
