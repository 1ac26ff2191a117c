# List prices in US dollars for a million tokens of text, on the standard tier.
# Each is as its source quoted the vendor's page, on that date. `prices` in warden.yaml overrides them.
gemini-3.8-flash:  # Google charges half of this until the end of 2026
  price: {input: 1.50, cached_input: 0.15, output: 7.50}
  date: "2026-09"
  source: https://github.com/BerriAI/litellm/discussions/39357, with its cached price doubled like the others
gemini-3.5-flash:  # on Vertex AI. With an API key, Google now answers with another model
  price: {input: 1.50, cached_input: 0.15, output: 9.00}
  date: "2026-05-19"
  source: https://github.com/pydantic/genai-prices/pull/379
gemini-3-flash-preview:
  price: {input: 0.50, cached_input: 0.05, output: 3.00}
  date: "2026-08-22"
  source: https://github.com/simonw/llm-prices/pull/68, and pull/40 (2025-12-17) for the output
gpt-5.4:
  price: {input: 2.50, cached_input: 0.25, output: 15.00}
  date: "2026-03"
  source: ADK-Rust's adk-model 0.6.0, src/openai/pricing.rs
gpt-5.4-mini:
  price: {input: 0.75, cached_input: 0.075, output: 4.50}
  date: "2026-03"
  source: ADK-Rust's adk-model 0.6.0, src/openai/pricing.rs
