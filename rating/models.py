"""Where Django looks for the models, each of which lives in the package that it serves."""

from rating.access.models import ApiKey, Grant, KeyUsage, Submission
from rating.audit.models import Change, ChangedRows
from rating.books.models import Book, CacheToken, Version
from rating.history.models import Calculation, DailyTotal
from rating.imports.models import SavedChoices
from rating.news.models import Delivery, ToldAlert, Webhook
from rating.quotes.models import FirstReply
from rating.runs.models import FileChunk, Run, StoredPart
from rating.seals.models import Checkpoint
from rating.sign_on.models import Identity
from rating.tables.models import RowSet, SettingRow

__all__ = [
    "ApiKey",
    "Book",
    "CacheToken",
    "Calculation",
    "Change",
    "ChangedRows",
    "Checkpoint",
    "DailyTotal",
    "Delivery",
    "FileChunk",
    "FirstReply",
    "Grant",
    "Identity",
    "KeyUsage",
    "RowSet",
    "Run",
    "SavedChoices",
    "SettingRow",
    "StoredPart",
    "Submission",
    "ToldAlert",
    "Version",
    "Webhook",
]
