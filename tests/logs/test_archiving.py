import threading
from datetime import timedelta

from django.core.files.storage import default_storage
from django.db.models import F, Q
from django.utils import timezone

from jobsvc.celery import app
from jobsvc.cluster.errors import BusyError
from jobsvc.jobs.logs import live
from jobsvc.jobs.logs.choosing import list_logs
from jobsvc.jobs.logs.reading import last_lines
from jobsvc.jobs.logs.store import parts_of
from jobsvc.jobs.models import Job, Log
from tests.logs.node import POD, served
from tests.manifests import pytorch_job
from workers.logs import archive
from workers.logs.copy import Copy
from workers.observe.poll import poll_cluster

CLEAN = {"cleanPodPolicy": "All"}
ERROR_TEXT = b"unable to retrieve container logs for containerd://0123456789abcdef"


def end_without_archiver(bench, node, job):
    node.show(exit_code=0)
    poll_cluster(bench.cluster_id)
    bench.drive()
    job.refresh_from_db()


def let_wait_pass(job, seconds):
    shift = timedelta(seconds=seconds)
    Log.objects.update(wanted_at=F("wanted_at") - shift, wait_until=F("wait_until") - shift)
    Job.objects.filter(pk=job.pk).update(due_at=F("due_at") - shift)


def test_no_pod_is_deleted_until_its_log_is_stored(bench, node):
    job = node.start(run_policy=CLEAN)
    node.write("done\n")

    end_without_archiver(bench, node, job)
    assert (job.state, list(bench.pods())) == ("stopping", [POD])

    bench.archive()
    job.refresh_from_db()
    assert job.due_at < Log.objects.get().wait_until, "the archiver did not wake the job"
    bench.until(job, state="succeeded")
    assert (bench.pods(), served(job)) == ({}, "done\n")


def test_the_wait_is_bounded_and_what_it_cost_is_marked(bench, node, settings):
    job = node.start(run_policy=CLEAN)
    node.write("early\n")
    node.copy()
    node.fault = BusyError("no route to the node", 0)
    end_without_archiver(bench, node, job)

    let_wait_pass(job, settings.LOG_WAIT_SECONDS)

    bench.until(job, state="succeeded")
    assert served(job).startswith("early\n[jobsvc] This log may be incomplete")


def test_an_outage_does_not_use_up_the_wait(bench, node):
    job = node.start(run_policy=CLEAN)
    node.write("done\n")
    end_without_archiver(bench, node, job)

    let_wait_pass(job, 3600)
    bench.drive()

    assert list(bench.pods()) == [POD]
    bench.until(job, state="succeeded")
    assert served(job) == "done\n"


def test_the_kubelets_error_text_never_replaces_a_log(bench, node):
    job = node.start()
    node.write("real\n")
    node.copy()

    node.fault = ERROR_TEXT
    node.show(exit_code=1)

    bench.until(job, state="failed")
    real, mark = served(job).splitlines()
    assert real == "real"
    assert "incomplete" in mark
    assert not list_logs(job)[0].complete


def test_rotation_loses_nothing_that_was_copied_and_is_marked_once(node):
    job = node.start()
    node.write("one\n", "two\n")
    node.copy()
    node.rotate()
    node.copy()
    node.write("three\n")
    node.copy()

    one, two, mark, three = served(job).splitlines()
    assert (one, two, three) == ("one", "two", "three")
    assert "rotated" in mark


def test_a_line_that_grows_between_copies_stays_one_line_in_one_file(node):
    job = node.start()
    node.write("start\n", "10%")
    node.copy()
    at, text = node.files[POD, False].pop()
    node.files[POD, False].append((at, text + "\r20%\n"))

    assert served(job, tail=1) == "10%\r20%\n"
    node.copy()
    assert served(job) == "start\n10%\r20%\n"
    assert len(default_storage.listdir(str(job.id))[1]) == 1


def test_the_last_lines_keep_both_ends_of_a_long_one(bench, node):
    job = node.start()
    node.write(f"KeyError: {'x' * 50_000} end\n")
    node.copy()

    ((_, text),) = last_lines(job.attempts.get(), POD, "pytorch", 1)

    assert (text[:10], text[-4:]) == ("KeyError: ", " end")
    assert len(text) <= 2000


def test_a_restart_that_was_not_seen_yet_does_not_mix_the_runs(bench, node):
    job = node.start(restart="OnFailure")
    node.write("bad \0 input\n", "crash\n")
    node.restart(exit_code=3)
    node.write("again\n")

    node.copy()
    bench.step()
    node.copy()

    assert (served(job, run=1), served(job)) == ("bad \0 input\ncrash\n", "again\n")
    lines = last_lines(job.attempts.get(), POD, "pytorch", 5)
    assert [text for _, text in lines] == ["bad  input", "crash"]
    assert [text for _, text in last_lines(job.attempts.get(), POD, "pytorch", 1)] == ["crash"]


def test_an_archiver_that_lost_its_claim_leaves_no_trace(bench, node):
    job = node.start()
    node.write("one\n")
    Log.objects.update(due_at=F("created_at"))
    (log,) = archive.claim(bench.tenant.placement.cluster, Q(), 1)
    late = Copy(log).run()
    Log.objects.update(lease_until=F("created_at"))
    node.write("two\n")
    node.copy()

    late.save()

    (part,) = parts_of(Log.objects.get())
    assert part.lines == 2
    assert default_storage.listdir(str(job.id))[1] == [part.name.split("/")[1]]


def test_the_budget_goes_to_final_logs_first(bench, node, monkeypatch):
    bench.launch(pytorch_job(workers=5))
    for pod in bench.pods():
        node.show(pod, exit_code=0 if pod == "train-worker-4" else None)
    poll_cluster(bench.cluster_id)
    bench.configure(log_reads_per_second=1)
    monkeypatch.setattr(archive, "TASK_SECONDS", 1.5)

    node.copy()

    assert node.reads[0] == "train-worker-4"
    assert len(node.reads) <= 2


def test_pods_that_never_started_are_not_asked_for_a_log(bench, node, owner):
    job = bench.launch(pytorch_job())

    owner.act({"id": job.id}, "cancel")

    bench.until(job, state="cancelled")
    assert (node.reads, served(job)) == ([], "")


def test_a_pod_that_started_since_the_last_poll_keeps_its_log_on_cancel(bench, node, owner):
    job = bench.launch(pytorch_job())
    bench.kube.create(
        bench.path("pods", POD) + "/binding", {"metadata": {"name": POD}, "target": {"name": "a"}}
    )
    node.show()
    node.write("begun\n")

    owner.act({"id": job.id}, "cancel")
    bench.drive()

    node.show(exit_code=143)
    bench.until(job, state="cancelled")
    assert served(job) == "begun\n"


def test_a_node_that_hangs_holds_up_no_other_log(bench, node, monkeypatch):
    bench.launch(pytorch_job(workers=1))
    for pod in bench.pods():
        node.show(pod, exit_code=0)
    poll_cluster(bench.cluster_id)
    worker_is_stored, waits = threading.Event(), []
    read, save = live.open_log, Copy.save

    def hang_on_master(client, pods, namespace, pod, *args, **options):
        if pod == POD:
            waits.append(worker_is_stored.wait(30))
        return read(client, pods, namespace, pod, *args, **options)

    monkeypatch.setattr(live, "open_log", hang_on_master)
    monkeypatch.setattr(Copy, "save", lambda copy: save(copy) or worker_is_stored.set())

    bench.archive()

    assert waits == [True]


def test_an_unreachable_cluster_takes_no_worker(bench, node):
    node.start()
    node.reads.clear()
    bench.configure(unreachable_since=timezone.now())

    node.copy()

    assert (node.reads, list(archive.clusters_with_due_logs())) == ([], [])


def test_archiving_has_its_own_queue():
    assert app.amqp.router.route({}, "archive")["queue"].name == "archive"


def test_the_end_of_a_copy_that_a_restore_lost_is_read_again(bench, node):
    job = node.start()
    node.write("early\n")
    node.copy()
    default_storage.delete(parts_of(Log.objects.get())[-1].name)

    node.write("late\n")
    node.copy()

    node.rotate()
    assert served(job).startswith("early\nlate\n")


def test_an_evicted_pod_is_followed_through_a_long_silence_while_other_logs_are_copied(
    bench, node, monkeypatch
):
    job = bench.launch(pytorch_job(workers=1))
    node.show()
    node.show("train-worker-0")
    poll_cluster(bench.cluster_id)
    Log.objects.filter(pod__name=POD).update(stage=Log.Stage.LEAVING, due_at=F("created_at"))
    Log.objects.exclude(pod__name=POD).update(due_at=timezone.now() + timedelta(seconds=1))
    monkeypatch.setattr(archive, "TASK_SECONDS", 0.2)
    worker_is_read, follows, read = threading.Event(), [], live.open_log

    def follow_master(client, pods, namespace, pod, *args, **options):
        if pod != POD:
            worker_is_read.set()
        elif not follows:
            follows.append((options["follow_seconds"], worker_is_read.wait(archive.VIGIL_SECONDS)))
            node.write("last words\n")
        return read(client, pods, namespace, pod, *args, **options)

    monkeypatch.setattr(live, "open_log", follow_master)
    archive.archive_cluster(bench.cluster_id)

    assert follows == [(archive.VIGIL_SECONDS, True)]
    assert served(job) == "last words\n"
