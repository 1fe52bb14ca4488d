"""A row read back in plain words beside its form. A fare and a refund step show their rule."""

from urllib.parse import urlencode

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from fares.calculator.rules import NO_RULE
from fares.checks.book import used_rules
from fares.words.rows import rule_in_words
from rating.admin.shell.breakdowns import source_url
from rating.admin.tables.model_admin import TableAdmin
from rating.books.content import Content
from rating.books.models import Version
from rating.core.names import fold
from rating.tables.table import Row


def _its_rule(version: Version, row: Row) -> dict[str, object]:
    content = Content.of(version)
    if not row.rule:
        return {"sentences": NO_RULE.in_words(content.notation.digits)}
    key = content.kind.tables["rules"].row(rule=row.rule).key
    named = content.fetch("rules", [key]).get(key)
    return {
        "heading": f"Its rule, {row.rule}",
        "sentences": named and list(rule_in_words(named, content)),
        "rule_url": named and source_url(version, f"rules:{key}"),
    }


class RuleAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        content = Content.of(version)
        context = {
            "sentences": list(rule_in_words(row, content)),
            "is_unused": fold(row.rule) not in used_rules(content),
        }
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


ADMINS = {"fares": FareAdmin, "rules": RuleAdmin, "refunds": RefundAdmin}
