"""Where Django looks for the models, each of which lives in the package that it serves."""

from rating.api.models import ApiKey, FirstReply, KeyUsage
from rating.books.models import Book, RowSet, SettingRow, Stamp, Version
from rating.history.models import Calculation, Change, DailyTotal
from rating.jobs.models import FileChunk, Job

__all__ = [
    "ApiKey",
    "Book",
    "Calculation",
    "Change",
    "DailyTotal",
    "FileChunk",
    "FirstReply",
    "Job",
    "KeyUsage",
    "RowSet",
    "SettingRow",
    "Stamp",
    "Version",
]
