"""What the change log records. Entries never change, so a key stays as it is; its label is free."""

from django.db.models import TextChoices


class LoggedAction(TextChoices):
    """An app lists its own actions in a subclass."""


class Action(LoggedAction):
    ROW_ADDED = "added row", "Added the row"
    ROW_CHANGED = "changed row", "Changed the row"
    ROW_REMOVED = "removed row", "Removed the row"
    IMPORTED = "imported", "Imported"
    ADJUSTED = "adjusted", "Raised or lowered rates"
    RESTORED = "restored", "Went back to a version"
    USED_AGAIN = "used again", "Started a draft from"
    MERGED = "merged", "Merged with"
    OVERRODE = "overrode", "Overrode"
    CARRIED_INTO = "carried into", "Carried the change into"
    LEFT_OUT_OF = "left out of", "Left the change out of"
    DISCARDED = "discarded", "Discarded"
    SUBMITTED = "submitted", "Submitted"
    REPLANNED = "replanned", "Changed the time or the reason"
    SENT_BACK = "sent back", "Sent back"
    APPROVED = "approved", "Approved"
    PUBLISHED = "published", "Published"
    WITHDREW = "withdrew", "Withdrew"
    RETIRED = "retired", "Retired"
    REINSTATED = "reinstated", "Reinstated"
    RENAMED = "renamed", "Renamed"
    APPROVAL_RULE_CHANGED = "changed approval rule", "Changed the approval rule"
    KEY_CREATED = "created key", "Created the key"
    KEY_CHANGED = "changed key", "Changed the key"
    KEY_REVOKED = "revoked key", "Revoked the key"


ROW_ACTIONS = {"added": Action.ROW_ADDED, "changed": Action.ROW_CHANGED, "removed": Action.ROW_REMOVED}


def action_labels() -> dict[str, str]:
    return {action.value: str(action.label) for actions in LoggedAction.__subclasses__() for action in actions}
