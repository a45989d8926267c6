"""A history of finished jobs, written straight into the database as variations of one that was submitted."""

from sandbox.bench.site import Site

# A job a second. Every other one is the first tenant's, and each hundred make a sweep.
JOBS = """
    INSERT INTO jobs_job
    SELECT job.* FROM (SELECT jobs_job AS model FROM jobs_job LIMIT 1) one, generate_series(1, %s) n,
        LATERAL (SELECT (model).created_at - n * interval '1 second' AS at) began,
        jsonb_populate_record(model, jsonb_build_object(
            'id', gen_random_uuid(),
            'tenant_id', (model).tenant_id + CASE WHEN mod(n, 2) = 0 THEN 0 ELSE 1 + mod(n / 2, %s - 1) END,
            'name', 'run-' || n,
            'owner', 'user-' || mod(n, 7),
            'labels', jsonb_build_object('sweep', 'sweep-' || n / 100),
            'state', CASE WHEN mod(n, 11) = 0 THEN 'failed' ELSE 'succeeded' END,
            'created_at', at, 'queued_at', at, 'started_at', at, 'finished_at', at
        )) job
"""
SPECS = """
    INSERT INTO jobs_jobspec (job_id, source, manifest, config_maps, changes, warnings, target)
    SELECT job.id, source, manifest, config_maps, changes, warnings, target
    FROM jobs_job job, (SELECT * FROM jobs_jobspec LIMIT 1) model
    WHERE finished_at IS NOT NULL ORDER BY job.id
"""
EVENTS = """
    INSERT INTO jobs_event (job_id, at, attempt, state, reason, message, actor)
    SELECT id, finished_at, 1, step, step, message, ''
    FROM jobs_job, unnest(ARRAY['queued', state]) step WHERE finished_at IS NOT NULL
"""
AUDIT = """
    INSERT INTO tenants_auditentry (at, tenant_id, actor, "user", via, action, subject, detail)
    SELECT created_at, tenant_id, owner, owner, 'api', 'job.submit', name, jsonb_build_object('id', id)
    FROM jobs_job WHERE finished_at IS NOT NULL
"""
INDEXES = """
    SELECT indexname, indexdef FROM pg_indexes
    WHERE tablename IN ('jobs_job', 'jobs_event') AND indexdef NOT LIKE 'CREATE UNIQUE%'
"""


def fill(site: Site, jobs: int, tenants: int) -> None:
    # Building an index is far quicker than keeping it up to date, and so is not checking foreign keys.
    indexes = site.sql(INDEXES)
    site.sql(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    with site.connect() as connection:
        connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '1GB'")
        connection.execute(JOBS, [jobs, tenants])
        for statement in (SPECS, EVENTS, AUDIT, *(definition for _, definition in indexes)):
            connection.execute(statement)
        # What autovacuum would have done over the days.
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
