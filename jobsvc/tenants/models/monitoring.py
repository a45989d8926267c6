"""A cluster's settings for measuring and pricing what jobs use."""

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from jobsvc.specs.accelerators import is_accelerator

HIGHEST_PRICE = 10**9
_MATCHER = r'[a-zA-Z_][a-zA-Z0-9_]* *= *"[^"\\\n]*"'
an_address = RegexValidator(
    r"^https?://[^\s/@?#]+(/[^\s?#]*)?\Z", "Use an address such as http://prometheus:9090, with no password."
)
some_labels = RegexValidator(rf"^{_MATCHER}( *, *{_MATCHER})*\Z", 'Write them as cluster="east", env="prod".')


def some_prices(prices: object) -> None:
    if not isinstance(prices, dict):
        raise ValidationError('Write them as {"nvidia.com/gpu": 2.5, "cpu": 0.03}.')
    for name, price in prices.items():
        if name not in ("cpu", "memory") and not is_accelerator(name):
            raise ValidationError(f"{name!r} is not cpu, memory or an accelerator such as nvidia.com/gpu.")
        if type(price) not in (int, float) or not 0 <= price <= HIGHEST_PRICE:
            raise ValidationError(f"Give {name} a number from 0 to {HIGHEST_PRICE:,}, without quotes.")


class MonitoringFields(models.Model):
    prometheus_url = models.CharField(
        "Prometheus",
        max_length=500,
        blank=True,
        db_default="",
        default="",
        validators=[an_address],
        help_text="Its address. Blank: JOBSVC_PROMETHEUS_URL, if the cluster names no kubeconfig or context.",
    )
    prometheus_token_file = models.CharField(
        max_length=500,
        blank=True,
        db_default="",
        default="",
        help_text="A file on the service's hosts that holds a bearer token, if it needs one.",
    )
    prometheus_labels = models.CharField(
        max_length=500,
        blank=True,
        db_default="",
        default="",
        validators=[some_labels],
        help_text='If it holds several clusters, the labels of this one, such as cluster="east".',
    )
    prices = models.JSONField(
        default=dict,
        blank=True,
        db_default=models.Value({}, models.JSONField()),
        validators=[some_prices],
        help_text='For an hour of a device, a core or a GiB of memory: {"nvidia.com/gpu": 2.5, "cpu": 0.03}.',
    )

    class Meta:
        abstract = True

    def clean(self) -> None:
        self.prices = self.prices or {}  # A form's empty field is None.


MONITORING_FIELDS = tuple(field.name for field in MonitoringFields._meta.fields)
