"""A restarted container. Its node deletes a run when the next one ends, and is ahead of the pod's status."""

from jobsvc.jobs.logs.choosing import list_logs
from jobsvc.jobs.logs.lines import format_time
from jobsvc.jobs.logs.snapshot import INCOMPLETE
from jobsvc.jobs.models import Log
from jobsvc.specs.target import POD as PODS
from tests.logs.node import POD, served
from tests.manifests import pytorch_job
from workers.observe.poll import poll_cluster
from workers.observe.store import record_seen

LOST = f"[jobsvc] {INCOMPLETE}\n"


def second(node):
    """The node's time, as a pod's status gives it."""
    return format_time(node.clock)[:19] + "Z"


def crashed(run, finished_at):
    ended = {"exitCode": 1, "containerID": f"test://{run}", "finishedAt": finished_at}
    return {"terminated": ended}


def show(node, run, restarts, state=None, last_state=None):
    """Without a state, the run has begun just now."""
    state = state or {"running": {"startedAt": second(node)}}
    node.show(run=run, restartCount=restarts, state=state, lastState=last_state or {})


def poll(bench):
    poll_cluster(bench.cluster_id)


def test_the_next_run_is_not_stored_as_the_one_that_the_status_still_shows(bench, node):
    job = node.start(restart="OnFailure")
    node.write("first\n")
    first = crashed("first", second(node))
    show(node, "first", 0, first)
    poll(bench)
    node.begin_next_run()
    node.write("second\n")

    node.copy()
    show(node, "second", 1, last_state=first)
    poll(bench)
    node.copy()

    assert (served(job, run=1), served(job, run=2)) == ("first\n", "second\n")
    assert list_logs(job)[0].complete


def test_a_run_that_began_in_the_second_of_the_crash_is_not_added_to_the_copy(bench, node):
    job = node.start(restart="OnFailure")
    node.write("first\n")
    node.copy()
    node.begin_next_run()
    node.write("second\n")
    first = crashed("first", second(node))
    show(node, "first", 0, first)
    poll(bench)

    node.copy()
    show(node, "second", 1, last_state=first)
    poll(bench)
    node.copy()

    assert (served(job, run=1), served(job, run=2)) == ("first\n", "second\n")


def test_a_run_that_has_just_crashed_is_not_stored_as_the_one_before_it(bench, node):
    job = node.start(restart="OnFailure")
    node.write("first\n")
    first = crashed("first", second(node))
    node.begin_next_run()
    node.write("second\n")
    show(node, "second", 1, last_state=first)
    poll(bench)
    node.files[POD, True] = node.files[POD, False]

    node.copy()
    waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
    show(node, "second", 1, waiting, crashed("second", second(node)))
    poll(bench)
    node.copy()

    assert (served(job, run=1), served(job, run=2)) == (LOST, "second\n")


def test_a_line_stamped_after_the_end_is_kept_where_no_other_run_can_follow(bench, node):
    job = node.start()
    show(node, "first", 0, crashed("first", second(node)))
    node.write("late\n")
    poll(bench)

    node.copy()

    assert Log.objects.get().complete
    assert served(job) == "late\n"


def test_runs_that_came_and_went_between_two_polls_are_counted_and_marked(bench, node):
    job = bench.launch(pytorch_job(restart="OnFailure"))
    node.write("third\n")
    node.show(run="third", restartCount=2, exit_code=0)

    bench.until(job, state="succeeded")

    assert [served(job, run=run) for run in (1, 2, 3)] == [LOST, LOST, "third\n"]
    assert served(job, previous=True) == LOST
    assert [(log.exit_code, log.complete) for log in list_logs(job)] == [(None, False)] * 2 + [(0, True)]


def test_late_news_of_a_missed_run_does_not_count_it_twice(bench, node):
    job = bench.launch(pytorch_job(restart="OnFailure"))
    node.show()
    stale = bench.pods()[POD]
    show(node, "second", 1)
    poll(bench)

    record_seen(bench.tenant.placement.cluster, PODS, [stale])
    record_seen(bench.tenant.placement.cluster, PODS, [bench.pods()[POD]])

    assert [log.run for log in list_logs(job)] == [1, 2]


def test_a_restarted_container_is_not_stopped_until_the_run_before_is_stored(bench, node, owner):
    job = node.start(restart="OnFailure")
    node.write("first\n")
    node.restart(exit_code=1)
    poll(bench)

    owner.act({"id": job.id}, "cancel")
    bench.drive()
    assert "activeDeadlineSeconds" not in bench.pods()[POD]["spec"]

    bench.archive()
    bench.drive()
    assert bench.pods()[POD]["spec"]["activeDeadlineSeconds"] == 1
    assert (served(job, run=1), list_logs(job)[0].complete) == ("first\n", True)
