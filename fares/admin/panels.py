"""A rule read back in plain words, beside its own form and beside the form of each fare that has it."""

from urllib.parse import urlencode

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from fares.calculator.rules import NO_RULE
from fares.services.load import rule_of
from rating.admin.shell.breakdowns import source_url
from rating.admin.tables.model_admin import TableAdmin
from rating.books.content import Content
from rating.books.models import Version
from rating.tables.table import Row


class RuleAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        digits = Content.of(version).notation.digits
        return render_to_string("fares/rule.html", {"sentences": rule_of(row, digits).in_words(digits)})


class FareAdmin(TableAdmin):
    def panel(self, request: HttpRequest, version: Version, row: Row) -> str:
        content = Content.of(version)
        digits, key = content.notation.digits, content.kind.tables["rules"].row(rule=row.rule).key
        named = content.fetch("rules", [key]).get(key) if row.rule else None
        rule = rule_of(named, digits) if named else None if row.rule else NO_RULE
        context = {
            "name": row.rule,
            "sentences": rule and rule.in_words(digits),
            "rule_url": named and source_url(version, f"rules:{key}"),
            "calendar_url": f"{reverse('fares-calendar', args=[version.pk])}?{urlencode({'fare': row.key})}",
        }
        return render_to_string("fares/rule.html", context)
