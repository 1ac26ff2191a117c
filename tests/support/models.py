"""Runs the broken shop's incident on a model engine, against that engine's stand-in."""

from ssl import SSLContext

import pytest

from tests.support import gemini_standin, openai_standin
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, complaint, incidents, warden
from warden.agents.engines import retries

STANDINS = {"gemini": gemini_standin.GeminiStandIn, "openai": openai_standin.OpenAIStandIn}
KEYS = {"gemini": gemini_standin.API_KEY, "openai": openai_standin.API_KEY}


class Scenario:
    def __init__(self, shop):
        self.shop, self.waits = shop, []

    def settings(self, model, /, **settings):
        engine = next(name for name, kind in STANDINS.items() if isinstance(model, kind))
        named = {"model": "small"} if engine == "openai" else {}
        return {"forge": LOCAL_FORGE, "engine": engine, "model_url": model.url, **named, **settings}

    def run(self, model, /, *flags, **settings):
        config = self.shop.settings_file(**self.settings(model, **settings))
        return warden("investigate", WORKLOAD, "--config", config, *flags)

    def incident(self, model, /, **settings):
        (incident,) = incidents(self.run(model, "--open-pr", "--json", **settings))
        return incident

    def failure(self, model, /, **settings):
        """Its name and its one line, once it is shown that nothing was written and no key was printed."""
        result = self.run(model, "--open-pr", "--json", **settings)
        (incident,) = incidents(result)
        assert (incident["outcome"], incident["diff"], incident["fallback"]) == ("failed", None, None)
        assert incident["engine"] in STANDINS and self.shop.branches() == ["main"]
        assert not any(key in result.output for key in KEYS.values())
        return incident["failure"], complaint(result, 1)


@pytest.fixture(name="scenario")
def scene_fixture(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEYS["gemini"])
    monkeypatch.setenv("OPENAI_API_KEY", KEYS["openai"])
    # With this set, Google's library looks nowhere else for a credential.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    monkeypatch.setattr(SSLContext, "load_verify_locations", lambda *_, **__: None)  # slow, and this is HTTP
    scenario = Scenario(broken_shop(tmp_path))

    async def sleep(seconds):
        scenario.waits.append(seconds)

    monkeypatch.setattr(retries, "sleep", sleep)
    return scenario


def in_turn(*answers, then):
    """A script that gives these answers first."""
    waiting = list(answers)
    return lambda *asked: waiting.pop(0) if waiting else then(*asked)
