from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from rating.admin import sign_on
from rating.api.base import health

admin.autodiscover()

urlpatterns = [
    path("api/v1/", include("rating.api.urls")),
    path("api/v1/schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/v1/docs/", SpectacularSwaggerView.as_view(), name="api-docs"),
    path("healthz", health),
    path("admin/sign-on/", sign_on.begin, name="sign-on"),
    path("admin/sign-on/done/", sign_on.finish, name="signed-on"),
    path("admin/", include("rating.admin.urls")),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]
