"""The `forge` section: where pull requests are opened, and with which credential."""

from typing import Any, Literal, Self

from pydantic import model_validator

from warden.forge.protocol import PERSONAL_TOKEN_REFUSAL
from warden.settings.fields import SecretRef, Strict


class ForgeSettings(Strict):
    kind: Literal["github", "gitea", "local"]
    url: str | None = None
    repository: str | None = None
    app_id: str | None = None
    private_key: SecretRef | None = None
    token: SecretRef | None = None
    webhook_secret: SecretRef | None = None

    @model_validator(mode="before")
    @classmethod
    def _no_personal_token(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("kind") == "github" and "token" in given:
            raise ValueError(PERSONAL_TOKEN_REFUSAL)
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = {"github": ("app_id", "private_key"), "gitea": ("url", "token"), "local": ()}[self.kind]
        if missing := [key for key in needed if getattr(self, key) is None]:
            raise ValueError(f"{self.kind} needs `{missing[0]}`. Set it")
        return self
