"""Stop reasons, classified against an allow-list: an unlisted reason is never `complete`."""

from enum import Enum
from typing import Literal

type Stop = Literal["complete", "cut", "refused", "unknown"]

_REASONS_BY_STOP: dict[Stop, str] = {
    "complete": "stop end_turn completed complete tool_calls tool_use function_call eos eos_token",
    "cut": """cut length max_tokens max_output_tokens max_messages incomplete continuation stop_sequence
        steered model_context_window_exceeded reasoning_deadline_exceeded insufficient_system_resource
        model_length""",
    "refused": """refused refusal content_filter content_filtered guardrail_intervened safety recitation
        language blocklist prohibited_content spii model_armor escalation pup_limited_disabled jailbreak
        image_safety image_prohibited_content image_recitation bio_policy misalignment_policy_violation
        image_content_policy_violation""",
}
_STOP_BY_REASON = {reason: stop for stop, reasons in _REASONS_BY_STOP.items() for reason in reasons.split()}


def classify_stop_reason(reason: str | Enum | None) -> Stop:
    """Classify any provider's finish reason, stop reason or status."""
    if type(reason) is str and reason in _STOP_BY_REASON:
        return _STOP_BY_REASON[reason]
    name = reason.name if isinstance(reason, Enum) else reason
    return _STOP_BY_REASON.get(str(name).lower(), "unknown")
