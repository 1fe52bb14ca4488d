from typing import Any

from rating.management.base import RatebookCommand
from rating.seals.models import ORIGIN
from rating.seals.sealing import seal


class Command(RatebookCommand):
    help = "Seal all history now, and print the head of the chain. Keep it elsewhere, for 'verify --head'."

    def run(self, **options: Any) -> None:
        head = seal()
        self.note(f"History is sealed through {head}." if head else "There is no history to seal yet.")
        self.stdout.write(head.hash if head else ORIGIN)
