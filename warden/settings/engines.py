"""The settings that choose the engine and its models, and the `budget` section that limits their use."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from warden.settings.fields import Seconds, SecretRef, Strict, WebAddress

ModelName = Annotated[str, Field(pattern=r"^[\w.:/@-]+$")]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class AgentModels(Strict):
    triage: ModelName | None = None
    diagnostician: ModelName | None = None
    remediator: ModelName | None = None
    verifier: ModelName | None = None


class PriceSettings(Strict):
    """In dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None


class EngineSettings(Strict):
    engine: Literal["rules", "gemini", "openai"] | None = None
    model: ModelName | None = None
    models: AgentModels = AgentModels()
    model_url: WebAddress | None = None
    model_api_key: SecretRef | None = None
    model_timeout_seconds: Seconds = 60
    model_max_output_tokens: PositiveInt = 8192
    model_api: Literal["responses", "chat"] | None = None
    model_reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    fallback: Literal["rules"] | None = None
    prices: dict[ModelName, PriceSettings] = Field(default_factory=dict)


class BudgetSettings(Strict):
    incident_tokens: PositiveInt = 150_000
    daily_tokens: PositiveInt = 5_000_000
    incident_usd: Annotated[Dollars, Field(gt=0)] | None = None
    daily_usd: Annotated[Dollars, Field(gt=0)] | None = None
