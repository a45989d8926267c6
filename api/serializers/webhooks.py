from rest_framework import serializers

from api.serializers.common import Input
from jobsvc.jobs.models import Delivery, Webhook
from jobsvc.jobs.states import State


class NewWebhookSerializer(Input):
    url = serializers.CharField(max_length=2000)
    states = serializers.ListField(
        child=serializers.ChoiceField(State.choices), default=list, help_text="All, if none is given."
    )


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    class Meta:
        model = Webhook
        fields = ["id", "url", "states", "created_at"]


class IssuedWebhookSerializer(WebhookSerializer):
    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = ["id", "status", "payload", "tries", "created_at", "next_try_at"]
