from datetime import date

from django.contrib.sitemaps import GenericSitemap, Sitemap
from django.urls import reverse

from .models import Product


class Products(Sitemap):
    changefreq = "weekly"

    def items(self):
        return Product.objects.order_by("id")

    def lastmod(self, product):
        return product.updated_at

    def priority(self, product):
        return (None, 0.0, 0.5, 1.0)[product.id % 4]


class Guides(Products):
    i18n = alternates = x_default = True

    def location(self, product):
        return reverse("guide", args=[product.slug])

    def get_languages_for_item(self, product):
        return (["en", "de", "pt-br"], ["de", "pt-br"], ["en"], [])[product.id % 4]


class Static(Sitemap):
    i18n = True
    languages = ("de", "en")
    lastmod = date(2024, 2, 29)

    def items(self):
        return ["about", "terms"]

    def location(self, name):
        return reverse("guide", args=[name])


class Reviews(Guides):
    limit = 7

    def location(self, product):
        return super().location(product) + "reviews/"

    def get_urls(self, page=1, site=None, protocol=None):
        urls = super().get_urls(page, site, protocol)
        return [url | {"changefreq": "daily", "images": ["/stars.png"]} for url in urls]


class Offers(GenericSitemap):
    def location(self, product):
        return product.get_absolute_url() + "?offer=1&from=map"


SITEMAPS = {
    "products": Products,
    "guides": Guides(),
    "static": Static,
    "reviews": Reviews,
    "offers": Offers({"queryset": Product.objects.order_by("-id"), "date_field": "updated_at"}, priority=0.3),
}
PRODUCTS = {"products": Products}
