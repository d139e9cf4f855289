from django.db import models
from django.urls import reverse


class Product(models.Model):
    slug = models.CharField(max_length=100)
    updated_at = models.DateTimeField(null=True)

    def get_absolute_url(self):
        return reverse("product", args=[self.slug])
