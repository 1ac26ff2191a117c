"""Chooses the engine from the settings, and finds its model, address, key and prices.

A model's client is slow to import, so it is imported only once its engine is chosen.
"""

import os
import re
from collections.abc import Callable

from pydantic import TypeAdapter, ValidationError

from warden.agents.engines.prices import Price, list_prices
from warden.agents.engines.protocol import Endpoint, Engine
from warden.agents.engines.rules import RulesEngine
from warden.assembly.secrets import secret
from warden.domain.errors import BadInput
from warden.settings import Settings
from warden.settings.fields import WebAddress


def build_engine(settings: Settings) -> Engine:
    names_a_model = settings.model or settings.model_url or settings.models.model_dump(exclude_none=True)
    if settings.engine == "rules" or not (settings.engine or names_a_model):
        return RulesEngine()
    return _openai(settings) if settings.engine == "openai" else _gemini(settings)


def build_fallback(settings: Settings, engine: Engine) -> Engine | None:
    return RulesEngine() if settings.fallback and engine.is_metered else None


def build_prices(settings: Settings, engine: Engine) -> dict[str, Price]:
    if not engine.is_metered:
        return {}
    prices = list_prices() | {model: Price(**own.model_dump()) for model, own in settings.prices.items()}
    unpriced = sorted(set(map(engine.model_name, settings.models.model_dump())) - set(prices))
    if unpriced and (settings.budget.incident_usd or settings.budget.daily_usd):
        raise BadInput(f"A budget in dollars is set, but {unpriced[0]} has no price. Add it under `prices`.")
    return prices


def _gemini(settings: Settings) -> Engine:
    if settings.model_api or settings.model_reasoning_effort:
        raise BadInput(
            "`model_api` and `model_reasoning_effort` are for the openai engine. "
            "Set `engine: openai`, or remove them."
        )
    from warden.agents.engines.gemini import DEFAULT_MODEL, GeminiEngine

    key = _key(settings, "GEMINI_API_KEY", "GOOGLE_API_KEY")
    # The client knows this switch by two names, and the newer one wins.
    switch = os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE") or os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", "")
    prefers_vertex = switch.lower() in ("1", "true")
    project = os.environ.get("GOOGLE_CLOUD_PROJECT") if prefers_vertex or not key else None
    if prefers_vertex and not project:
        raise BadInput("Vertex AI is chosen, but no project. Set GOOGLE_CLOUD_PROJECT.")
    if not (project or key):
        raise BadInput("Gemini has no credential. Set GEMINI_API_KEY, or GOOGLE_CLOUD_PROJECT for Vertex AI.")
    return GeminiEngine(
        endpoint=_endpoint(settings, settings.model or DEFAULT_MODEL, settings.model_url, key),
        project=project,
        location=os.environ.get("GOOGLE_CLOUD_LOCATION") or "global",
    )


def _openai(settings: Settings) -> Engine:
    if not (settings.model or all(settings.models.model_dump().values())):
        raise BadInput("The openai engine has no default model. Add --model.")
    try:
        # No default, so that a forgotten flag can't send a gateway's key and a cluster's logs elsewhere.
        given = settings.model_url or os.environ.get("OPENAI_BASE_URL", "").strip()
        url: str = TypeAdapter(WebAddress).validate_python(given)
    except ValidationError:
        raise BadInput(
            "The openai engine needs its server's address. Set --model-url or OPENAI_BASE_URL, "
            "such as https://api.openai.com/v1, or http://127.0.0.1:11434/v1 for Ollama."
        ) from None
    from warden.agents.engines.openai import OpenAIEngine

    key = _key(settings, "OPENAI_API_KEY")
    return OpenAIEngine(
        endpoint=_endpoint(settings, settings.model or "", url, key),
        api=settings.model_api,
        reasoning_effort=settings.model_reasoning_effort,
    )


def _key(settings: Settings, *variables: str) -> Callable[[], str] | None:
    found = (f"env:{name}" for name in variables if os.environ.get(name, "").strip())
    ref = settings.model_api_key or next(found, None)
    key = secret(ref, "model_api_key") if ref else None
    if key and not re.fullmatch(r"[!-~]+", key()):
        raise BadInput(
            f"The model's key in {ref} holds a space or a character such as a curly quote. Correct it."
        )
    return key


def _endpoint(settings: Settings, model: str, url: str | None, key: Callable[[], str] | None) -> Endpoint:
    return Endpoint(
        models={agent: own or model for agent, own in settings.models.model_dump().items()},
        url=url,
        api_key=key,
        timeout_seconds=settings.model_timeout_seconds,
        max_output_tokens=settings.model_max_output_tokens,
    )
