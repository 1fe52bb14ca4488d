"""A row read back in plain words beside its form. A fare and a refund step show their rule."""

from collections.abc import Callable, Iterable
from urllib.parse import urlencode

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from fares.calculator.rules import NO_RULE
from fares.checks.book import used_rules
from fares.services.load import index_refunds, rule_of
from fares.words.rows import extra_in_words, scale_in_words, surcharge_in_words, tax_in_words
from rating.admin.shell.breakdowns import source_url
from rating.admin.tables.model_admin import TableAdmin
from rating.books.content import Content
from rating.books.models import Version
from rating.core.names import fold
from rating.tables.table import Row

_IN_WORDS: dict[str, Callable[[Row, int], Iterable[str]]] = {
    "surcharges": surcharge_in_words,
    "taxes": tax_in_words,
    "extras": extra_in_words,
}


def _rule_in_words(content: Content, row: Row) -> list[str]:
    digits = content.notation.digits
    scale = index_refunds(content.scan("refunds"), digits).get(fold(row.rule), [])
    return [*rule_of(row, digits).in_words(digits, has_scale=bool(scale)), *scale_in_words(scale, digits)]


def _its_rule(version: Version, row: Row) -> dict[str, object]:
    content = Content.of(version)
    if not row.rule:
        return {"sentences": NO_RULE.in_words(content.notation.digits)}
    key = content.kind.tables["rules"].row(rule=row.rule).key
    named = content.fetch("rules", [key]).get(key)
    return {
        "name": row.rule,
        "sentences": named and _rule_in_words(content, named),
        "rule_url": named and source_url(version, f"rules:{key}"),
    }


class RuleAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        content = Content.of(version)
        context = {"sentences": _rule_in_words(content, row), "is_unused": fold(row.rule) not in used_rules(content)}
        return render_to_string("fares/words.html", context)


class FareAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        calendar = f"{reverse('fares-calendar', args=[version.pk])}?{urlencode({'fare': row.key})}"
        of_a_type = f"This is what a {row.passenger} pays. Its cabin and conditions are those of the adult row."
        words = {"sentences": [of_a_type]} if row.passenger else _its_rule(version, row)
        return render_to_string("fares/words.html", {**words, "calendar_url": calendar})


class RefundAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        return render_to_string("fares/words.html", _its_rule(version, row))


class ChargeAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        sentences = _IN_WORDS[self.table.slug](row, Content.of(version).notation.digits)
        return render_to_string("fares/words.html", {"sentences": list(sentences)})


ADMINS = {"fares": FareAdmin, "rules": RuleAdmin, "refunds": RefundAdmin} | dict.fromkeys(_IN_WORDS, ChargeAdmin)
