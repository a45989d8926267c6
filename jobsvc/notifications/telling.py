"""Putting notices in the outbox, in the transaction of the change that they tell of."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from jobsvc.jobs.models import Delivery, Event, Failure, Job, Webhook
from jobsvc.jobs.states import State
from jobsvc.jobs.wake import wake
from jobsvc.notifications import notices
from jobsvc.notifications.notices import TOPIC_OF_STATE, WARNINGS, Notice, Topic
from jobsvc.schedules.models import Schedule
from jobsvc.specs.status.reasons import Reason
from jobsvc.sweeps.models import Sweep, sweep_id_of
from jobsvc.tenants.access import Caller, access_to
from jobsvc.tenants.errors import ServiceError
from jobsvc.tenants.models import Role

Subject = Job | Sweep | Schedule


def tell_of_new_jobs(jobs: Sequence[Job], **signal: object) -> None:
    tell_of_changed_jobs(jobs, jobs)


def tell_of_changed_jobs(jobs: Sequence[Job], moved: Sequence[Job], **signal: object) -> None:
    """It takes no query unless something has happened that can be told. A sweep speaks for its trials."""
    has_moved = set(moved)
    topics = {job: topic for job in jobs if not sweep_id_of(job) and (topic := _topic(job, job in has_moved))}
    if not topics:
        return
    subscriptions = _subscriptions(jobs[0], {job.owner for job in topics}, set(topics.values()))
    if not subscriptions:
        return
    news = _without_old_news(topics)
    failed = [job.id for job in news if job.state == State.FAILED]
    failures = {failure.job_id: failure for failure in Failure.objects.filter(job__in=failed)}
    _queue(
        subscriptions,
        [(job, topic, notices.job_notice(job, topic, failures.get(job.id))) for job, topic in news.items()],
    )


def tell_of_sweep(sweep: Sweep, **signal: object) -> None:
    if topic := TOPIC_OF_STATE.get(sweep.state):
        _queue(_subscriptions(sweep, [sweep.owner], [topic]), [(sweep, topic, notices.sweep_notice(sweep))])


def tell_of_schedule(schedule: Schedule, reason: str, message: str, **signal: object) -> None:
    notice = notices.schedule_notice(schedule, reason, message)
    _queue(_subscriptions(schedule, [schedule.owner], [Topic.FAILED]), [(schedule, Topic.FAILED, notice)])


def _topic(job: Job, has_moved: bool) -> Topic | None:
    if job.state == State.RUNNING:
        return Topic.WARNING if job.reason in WARNINGS else Topic.STARTED if has_moved else None
    return TOPIC_OF_STATE.get(job.state) if has_moved and job.reason != Reason.NOT_NEEDED else None


def _without_old_news(topics: dict[Job, Topic]) -> dict[Job, Topic]:
    """A start or a warning is told once in a job's life, and nobody is told of their own cancellation."""
    doubtful = [
        job for job, topic in topics.items() if topic in (Topic.STARTED, Topic.WARNING, Topic.CANCELLED)
    ]
    events = Event.objects.filter(job__in=doubtful).values_list("job", "state", "reason", "actor")
    seen: Counter[tuple[object, ...]] = Counter()
    for job_id, state, reason, actor in events:
        seen.update([(job_id, state), (job_id, state, reason), (job_id, "by", reason, actor)])
    is_old: dict[Topic, Callable[[Job], bool]] = {
        Topic.STARTED: lambda job: seen[job.id, State.RUNNING] > 1,
        Topic.WARNING: lambda job: seen[job.id, State.RUNNING, job.reason] > 1,
        Topic.CANCELLED: lambda job: seen[job.id, "by", Reason.CANCELLED, job.owner] > 0,
    }
    return {job: topic for job, topic in topics.items() if not (topic in is_old and is_old[topic](job))}


def _subscriptions(subject: Subject, owners: Collection[str], topics: Collection[Topic]) -> list[Webhook]:
    wanting = Webhook.objects.filter(tenant=subject.tenant_id, events__overlap=list(map(str, topics)))
    if Topic.APPROVAL not in topics:
        wanting = wanting.filter(owner__in=owners)
    return list(wanting.defer("secret").select_related("made_by", "owner_token", "tenant"))


def _queue(subscriptions: Sequence[Webhook], news: Sequence[tuple[Subject, Topic, Notice]]) -> None:
    for each in subscriptions:
        theirs = [(topic, notice) for subject, topic, notice in news if _concerns(each, subject, topic)]
        if not theirs or not (role := _role_today(each)):
            continue
        may_approve = role.rank >= Role.APPROVER.rank
        told = [notice for topic, notice in theirs if may_approve or topic is not Topic.APPROVAL]
        if Delivery.objects.bulk_create(
            Delivery(webhook=each, payload=one.payload(each.site)) for one in told
        ):
            wake("notify", str(each.id))


def _concerns(subscription: Webhook, subject: Subject, topic: Topic) -> bool:
    is_own = subject.owner == subscription.owner
    if topic is Topic.APPROVAL:  # Nobody approves their own.
        return (
            topic in subscription.events and not is_own and subject.owner_user_id != subscription.made_by_id
        )
    return topic in subscription.events and is_own


def _role_today(subscription: Webhook) -> Role | None:
    assert subscription.made_by
    try:
        caller = Caller(subscription.made_by, "api", subscription.owner_token).confirmed()
        return access_to(caller, subscription.tenant.name).role
    except ServiceError:
        return None
