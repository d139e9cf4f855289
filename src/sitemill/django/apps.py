from django.apps import AppConfig


class SitemillConfig(AppConfig):  # type: ignore[misc]
    name = "sitemill.django"
    label = "sitemill"  # It would be "django".
