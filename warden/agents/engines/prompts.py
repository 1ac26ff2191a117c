"""Builds the messages that a model receives, and prints them for `--show-prompts`.

The instructions themselves are in each agent's manifest.
"""

import json
from collections.abc import Collection

from google.adk.models.llm_request import LlmRequest
from google.genai import types

# Small models often describe the call that they should have made.
NUDGE = types.Content(role="user", parts=[types.Part(text="Nobody reads plain text. Call a tool to finish.")])


def fold_opening(request: LlmRequest, opened: Collection[str]) -> None:
    """Puts the opening calls' results into the first message, and stops offering their tools.

    The model didn't make those calls, and Gemini refuses a call in its history that it hasn't signed.
    """
    first, _, answers, *rest = request.contents
    asked = json.loads(str((first.parts or [])[0].text))
    responses = (part.function_response for part in answers.parts or [] if part.function_response)
    asked["results"] = {response.name: response.response for response in responses}
    request.contents = [message(asked), *rest]
    for tool in request.config.tools or []:
        if isinstance(tool, types.Tool):
            tool.function_declarations = [d for d in tool.function_declarations or [] if d.name not in opened]


def message(content: object) -> types.Content:
    return types.Content(role="user", parts=[types.Part(text=compact(content))])


def compact(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def declarations(request: LlmRequest) -> list[types.FunctionDeclaration]:
    tools = (tool for tool in request.config.tools or [] if isinstance(tool, types.Tool))
    return [declaration for tool in tools for declaration in tool.function_declarations or []]


def as_text(agent: str, request: LlmRequest) -> str:
    """All that the request gives a model, for a person to read."""
    tools = [each.model_dump(mode="json", exclude_none=True) for each in declarations(request)]
    rows = [f"=== To the {agent}'s model", "--- system", str(request.config.system_instruction), "--- tools"]
    rows += [json.dumps(tool, ensure_ascii=False) for tool in tools]
    for content in request.contents:
        rows.append(f"--- {content.role}")
        rows += [part.text or part.model_dump_json(exclude_none=True) for part in content.parts or []]
    return "\n".join(rows)
