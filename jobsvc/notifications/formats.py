"""A notice as Slack and as email take it. Its text holds whatever a job has printed."""

from html import escape

from django.core.mail import EmailMessage

from jobsvc.jobs.models import Delivery
from jobsvc.specs.findings import Json

ZERO_WIDTH_SPACE = "\u200b"


def for_slack(payload: Json) -> Json:
    # Slack's mentions and links are in angle brackets. Servers that copy its format also read a bare @name.
    words = escape(f"{payload['title']}\n{payload['text']}", quote=False).replace("@", f"@{ZERO_WIDTH_SPACE}")
    return {"text": f"{words}\n{payload['url']}", "mrkdwn": False, "unfurl_links": False}


def as_email(delivery: Delivery, address: str) -> EmailMessage:
    payload = delivery.payload
    subject = " ".join(f"[jobsvc] {payload['title']}".split())
    # With one id for all its tries, a mailbox shows a repeated message once.
    headers = {"Message-ID": f"<{delivery.id}@jobsvc>", "Auto-Submitted": "auto-generated"}
    return EmailMessage(subject, f"{payload['text']}\n\n{payload['url']}\n", to=[address], headers=headers)
