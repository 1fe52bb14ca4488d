"""How far history is sealed, and a calculation to take away."""

from datetime import timedelta
from io import BytesIO
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from rating.access.roles import CHANGE_LOG, HISTORY
from rating.admin.shell.pages import page, show
from rating.history.models import Calculation
from rating.seals.evidence import evidence_for
from rating.seals.models import latest_checkpoint
from rating.seals.sealing import coverage


@page(get=CHANGE_LOG)
def seals(request: HttpRequest) -> HttpResponse:
    head, series = latest_checkpoint(), list(coverage())
    context = {
        "head": head,
        "series": series,
        "waiting": sum(each.waiting for each in series),
        "is_fresh": head and timezone.now() - head.at < timedelta(minutes=1),
    }
    return show(request, "rating/seals.html", "Sealed history", context)


@page(get=HISTORY)
def download_calculation(request: HttpRequest, pk: UUID) -> FileResponse:
    calculation = get_object_or_404(Calculation.objects.select_related("book", "version__book"), pk=pk)
    return FileResponse(BytesIO(evidence_for(calculation)), as_attachment=True, filename=f"calculation-{pk}.json")
