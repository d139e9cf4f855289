from django.conf.urls.i18n import i18n_patterns
from django.contrib.sitemaps import views
from django.urls import include, path
from django.views import View

from .sitemaps import SITEMAPS

sitemap_views = [
    path("sitemap.xml", views.index, {"sitemaps": SITEMAPS}),
    path("sitemap-<section>.xml", views.sitemap, {"sitemaps": SITEMAPS}, name="django.contrib.sitemaps.views.sitemap"),
]
urlpatterns = [
    path("p/<slug>/", View.as_view(), name="product"),
    path("", include(sitemap_views)),
    *i18n_patterns(path("guide/<slug>/", View.as_view(), name="guide")),
]
