"""The stored form of a profile, shared by model identities and run records.

The string literals are a storage format: they stay the same when a class or a field is renamed. Serialize
a new field only when it differs from its default, so that existing identities do not change.
"""

from typing import Any

from truecast.core.messages import Profile
from truecast.models.quirks import Quirks


def dump_profile(profile: Profile) -> dict[str, Any]:
    record: dict[str, Any] = {
        "modes": profile.modes,
        "dialect": profile.dialect,
        "shows_schema": profile.shows_schema,
        "parses_arguments": profile.parses_arguments,
        "max_tokens": profile.max_tokens,
        "max_tokens_ceiling": profile.max_tokens_ceiling,
        "invents": profile.invents,
        "resumes": profile.resumes,
    }
    if profile.min_confidence:
        record["min_confidence"] = profile.min_confidence
    if isinstance(profile, Quirks):
        record |= {
            "cap_field": profile.cap_field,
            "forces_tool": profile.forces_tool,
            "strict": profile.strict,
            "encrypts_reasoning": profile.encrypts_reasoning,
            "caches_prompt": profile.caches_prompt,
            "needs_finish_reason": profile.needs_finish_reason,
        }
    return record


def load_profile(record: dict[str, Any]) -> Profile:
    """Adapter-only keys are ignored, because replaying stored replies needs no adapter."""
    return Profile(
        modes=tuple(record["modes"]),
        dialect=record["dialect"],
        shows_schema=record["shows_schema"],
        parses_arguments=record["parses_arguments"],
        max_tokens=record["max_tokens"],
        max_tokens_ceiling=record["max_tokens_ceiling"],
        invents=record.get("invents", False),
        resumes=record.get("resumes", False),
        min_confidence=record.get("min_confidence", 0.0),
    )


def format_profile(profile: Quirks) -> str:
    """The text that is hashed into an adapter's identity."""
    fields = ", ".join(f"{name}={value!r}" for name, value in dump_profile(profile).items())
    return f"Quirks({fields})"
