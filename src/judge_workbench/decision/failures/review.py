"""The fields that a reviewer fills in. Nothing here writes to a review that exists."""

from typing import Any

GUIDE = {
    "severity": "critical, major, minor or note",
    "severity_reason": "why it is that bad",
    "action_taken": "what was done",
    "suspected_cause": "a guess",
    "proven_cause": "a cause that was shown, and how",
    "guarding_test": "the test that would catch it now",
    "owner": "who answers for it",
    "resolution": "how it ended: fixed, accepted, not-a-failure or duplicate. Empty while it is open",
}
ENDINGS = ("fixed", "accepted", "not-a-failure", "duplicate")
DISMISSED = ("not-a-failure", "duplicate")


def resolution(entry: dict[str, Any]) -> str | None:
    review = entry.get("review")
    written = review.get("resolution") if isinstance(review, dict) else None
    ending = "-".join(str(written or "").casefold().replace("_", " ").split())
    return None if ending in ("", "open") else ending
