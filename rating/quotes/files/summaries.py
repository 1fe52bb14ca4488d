"""What a run over a file came to. Each part has one of its own, and they are added up."""

from dataclasses import dataclass, field
from typing import Self

from rating.core.money import format_money
from rating.core.names import counted


@dataclass(frozen=True)
class Words:
    noun: str = "request"
    verb: str = "rate"
    past_verb: str = "Rated"


@dataclass
class Summary:
    words: Words
    digits: int
    unit: str
    rated: int = 0
    besides: str = ""  # What else was done, such as "2 refunds".
    failed: int = 0
    failed_rows: int = 0
    total: int = 0
    taken_over: int = 0  # Calculations of an interrupted run.
    notices: list[str] = field(default_factory=list)

    def absorb(self, other: Self) -> None:
        self.rated, self.total = self.rated + other.rated, self.total + other.total
        self.failed, self.failed_rows = self.failed + other.failed, self.failed_rows + other.failed_rows
        self.taken_over += other.taken_over

    def lines(self) -> list[str]:
        words = self.words
        done = " and ".join(filter(None, (counted(self.rated, words.noun), self.besides)))
        lines = [f"{words.past_verb} {done}: {self.amount(self.total)} in all."]
        if self.failed:
            failed, rows = counted(self.failed, words.noun), counted(self.failed_rows, "row")
            lines.append(f"Could not {words.verb} {failed} on {rows}.")
        return lines

    def amount(self, amount: int) -> str:
        return f"{format_money(amount, self.digits)} {self.unit}"
