from django.db import migrations

# Of an earlier attempt, or of a job that is gone, nothing says how it ended.
FROM_JOBS = """
UPDATE jobs_usage usage SET
    job_name = job.name,
    labels = job.labels,
    accelerator = CASE WHEN gpu_hours > 0 AND job.resources ? 'nvidia.com/gpu' THEN 'nvidia.com/gpu' ELSE '' END,
    outcome = CASE
        WHEN usage.attempt <> job.attempt THEN 'unknown'
        WHEN job.state = 'succeeded' THEN 'completed'
        WHEN job.state = 'failed' THEN 'failed'
        WHEN job.state IN ('cancelled', 'suspended') THEN 'stopped'
        ELSE 'unknown'
    END
FROM jobs_job job WHERE job.id = usage.job_id
"""
# Until now a tenant had one cluster.
FROM_PLACEMENTS = """
UPDATE jobs_usage usage SET cluster_id = (
    SELECT cluster_id FROM tenants_placement WHERE tenant_id = usage.tenant_id ORDER BY id LIMIT 1
)
"""


class Migration(migrations.Migration):
    dependencies = [("jobs", "0014_measuring")]

    operations = [migrations.RunSQL([FROM_JOBS, FROM_PLACEMENTS], migrations.RunSQL.noop)]
