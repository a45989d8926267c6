openapi: 3.0.3
info:
  title: jobsvc
  version: '1'
  description: Run distributed training and batch jobs on Kubernetes. Errors are RFC
    9457 problems.
paths:
  /api/v1/audit:
    get:
      operationId: list_platform_audit
      description: Who did what, in every tenant and outside them. For platform admins.
      parameters:
      - in: query
        name: action
        schema:
          type: string
          minLength: 1
        description: Such as `job.approve`, `job` or `approve`.
      - in: query
        name: after
        schema:
          type: string
          format: date-time
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
      - in: query
        name: since
        schema:
          type: string
          format: date
        description: The first day, in UTC.
      - in: query
        name: subject
        schema:
          type: string
          minLength: 1
        description: A name, or the id of a job, token or webhook.
      - in: query
        name: token
        schema:
          type: string
          minLength: 1
        description: A service token's name, or any token's id.
      - in: query
        name: until
        schema:
          type: string
          format: date
        description: The last day, in UTC.
      - in: query
        name: user
        schema:
          type: string
          minLength: 1
        description: Also finds what their service tokens did.
      tags:
      - audit
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditEntryList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters:
    get:
      operationId: list_clusters
      description: For platform admins.
      tags:
      - platform
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClusterList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/me:
    get:
      operationId: get_me
      description: Whom the token stands for, and their role in each of their tenants.
      tags:
      - tokens
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Me'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants:
    get:
      operationId: list_tenants
      description: The tenants that the caller belongs to.
      tags:
      - tenants
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantSummaryList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_tenant
      description: For platform admins.
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewTenantRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}:
    get:
      operationId: get_tenant
      description: The tenant, its quota and how much of that is in use.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: change_tenant
      description: For platform admins.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedTenantChangeRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/approval-rules:
    get:
      operationId: get_approval_rules
      description: A job that meets all the conditions of any one rule waits for approval.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - policy
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ApprovalRules'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: set_approval_rules
      description: For platform admins. Replaces all the rules.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ApprovalRulesRequest'
        required: true
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ApprovalRules'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/audit:
    get:
      operationId: list_tenant_audit
      description: Who did what, newest first. For the tenant's admins.
      parameters:
      - in: query
        name: action
        schema:
          type: string
          minLength: 1
        description: Such as `job.approve`, `job` or `approve`.
      - in: query
        name: after
        schema:
          type: string
          format: date-time
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
      - in: query
        name: since
        schema:
          type: string
          format: date
        description: The first day, in UTC.
      - in: query
        name: subject
        schema:
          type: string
          minLength: 1
        description: A name, or the id of a job, token or webhook.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: token
        schema:
          type: string
          minLength: 1
        description: A service token's name, or any token's id.
      - in: query
        name: until
        schema:
          type: string
          format: date
        description: The last day, in UTC.
      - in: query
        name: user
        schema:
          type: string
          minLength: 1
        description: Also finds what their service tokens did.
      tags:
      - audit
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditEntryList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs:
    get:
      operationId: list_jobs
      description: The tenant's jobs, newest first.
      parameters:
      - in: query
        name: created_after
        schema:
          type: string
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: query
        name: kind
        schema:
          type: string
      - in: query
        name: label
        schema:
          type: string
        description: '`key=value` or `key`; several, with commas between them, must
          all match.'
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
      - in: query
        name: name
        schema:
          type: string
      - in: query
        name: owner
        schema:
          type: string
      - in: query
        name: search
        schema:
          type: string
        description: An id, `label=value` or a part of the name.
      - in: query
        name: state
        schema:
          type: string
        description: One state, or several with commas between them.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobSummaryList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: submit_job
      description: Submits a manifest or a short form, with any ConfigMaps that it
        refers to.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: Sending the same again makes no second job.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check and render the job, and store nothing.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/yaml:
            schema:
              type: string
          application/json:
            schema: {}
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DryRun'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}:
    get:
      operationId: get_job
      description: The job, with its manifest.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: delete_job
      description: Deletes a finished job, with its events, its logs and what it left
        in the cluster.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/abandon:
    post:
      operationId: abandon_job
      description: Ends a job whose cluster does not answer.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/approve:
    post:
      operationId: approve_job
      description: Lets a job that a rule holds go on.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DecisionRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/cancel:
    post:
      operationId: cancel_job
      description: Stops the job for good. Its logs are kept.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/events:
    get:
      operationId: list_events
      description: 'The job''s timeline, oldest first: the service''s events and the
        cluster''s.'
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EventList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/logs:
    get:
      operationId: get_log
      description: One container's log, whether or not its pod still exists.
      parameters:
      - in: query
        name: after
        schema:
          type: string
          default: ''
        description: Resume after the line with this time. Overrides `tail`.
      - in: query
        name: attempt
        schema:
          type: integer
          maximum: 2147483647
          minimum: 1
        description: The latest by default.
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
      - in: query
        name: follow
        schema:
          type: boolean
          default: false
        description: Keep sending until there will be no more.
      - in: query
        name: heartbeat
        schema:
          type: boolean
          default: false
        description: 'With `follow` and `timestamps`: send an empty line when the
          job is quiet.'
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: pod
        schema:
          type: string
          default: ''
        description: The lead pod by default.
      - in: query
        name: previous
        schema:
          type: boolean
          default: false
        description: The run before the latest.
      - in: query
        name: run
        schema:
          type: integer
          maximum: 2147483647
          minimum: 1
        description: Counts restarts and replaced pods from 1; the latest by default.
      - in: query
        name: tail
        schema:
          type: integer
          maximum: 2147483647
          minimum: 0
        description: Only this many of the last lines.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: timestamps
        schema:
          type: boolean
          default: false
        description: Begin each line with its time.
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/logs/runs:
    get:
      operationId: list_logs
      description: 'The logs that there are: one for each run of each container.'
      parameters:
      - in: query
        name: attempt
        schema:
          type: integer
          maximum: 2147483647
          minimum: 1
        description: Every attempt by default.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/pods:
    get:
      operationId: list_pods
      description: The pods of one attempt, also those that are gone.
      parameters:
      - in: query
        name: attempt
        schema:
          type: integer
          maximum: 2147483647
          minimum: 1
        description: The latest by default.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PodList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/reject:
    post:
      operationId: reject_job
      description: Ends a job that a rule holds.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DecisionRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/resubmit:
    post:
      operationId: resubmit_job
      description: Submits a finished job's text as a new job, under today's policy
        and approval rules.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: Sending the same again makes no second job.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/resume:
    post:
      operationId: resume_job
      description: Queues a suspended job for a new attempt.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/suspend:
    post:
      operationId: suspend_job
      description: Stops the job's pods and frees its quota.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/bulk:
    post:
      operationId: submit_jobs
      description: 'Submits a JSON array or multi-document YAML: all of the jobs,
        or none.'
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: Sending the same again makes no second job.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check and render the job, and store nothing.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/yaml:
            schema:
              type: string
          application/json:
            schema: {}
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobList'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DryRunList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/members:
    get:
      operationId: list_members
      description: For the tenant's admins.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - members
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MemberList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/members/{username}:
    put:
      operationId: set_member
      description: Adds a user to the tenant, or changes their role.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: username
        schema:
          type: string
        required: true
      tags:
      - members
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RoleRequest'
        required: true
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Member'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: remove_member
      description: Ends their access at once, with their service tokens, webhooks
        and waiting jobs here.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: username
        schema:
          type: string
        required: true
      tags:
      - members
      security:
      - bearer: []
      responses:
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/objects:
    get:
      operationId: list_objects
      description: For platform admins. Asks the cluster what the tenant's namespace
        holds of jobs.
      parameters:
      - in: query
        name: names
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[a-z0-9][-a-z0-9.]{0,252}(,[a-z0-9][-a-z0-9.]{0,252}){0,99}$
        description: Of Secrets and ConfigMaps to look for, with commas between. Those
          are not listed.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - platform
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Inventory'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/policy:
    get:
      operationId: get_policy
      description: What the tenant's jobs may do.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - policy
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: change_policy
      description: For platform admins. Fields that are left out keep their values.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedPolicyRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/tokens:
    get:
      operationId: list_service_tokens
      description: For the tenant's admins.
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tokens
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TokenList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_service_token
      description: A token for this tenant alone. It never outranks its maker, or
        outlives the token that made it.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tokens
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewServiceTokenRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedToken'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/tokens/{id}:
    delete:
      operationId: revoke_service_token
      description: Revokes the token at once, with all the tokens that came of it.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tokens
      security:
      - bearer: []
      responses:
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/usage:
    get:
      operationId: get_tenant_usage
      description: GPU, CPU and memory hours, from the time that pods ran.
      parameters:
      - in: query
        name: format
        schema:
          enum:
          - json
          - csv
          type: string
          minLength: 1
        description: |-
          Or send `Accept: text/csv`.

          * `json` - json
          * `csv` - csv
      - in: query
        name: group_by
        schema:
          type: string
          minLength: 1
          default: day,tenant,user,kind
        description: Any of these, with commas between.
      - in: query
        name: since
        schema:
          type: string
          format: date
        description: In UTC. By default, the range is 30 days.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: until
        schema:
          type: string
          format: date
        description: Included. Today by default.
      tags:
      - usage
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Usage'
            text/csv:
              schema:
                type: string
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/webhooks:
    get:
      operationId: list_webhooks
      description: For the tenant's admins.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhooks
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_webhook
      description: Has a signed POST sent to the URL whenever a job changes state.
        The secret is shown only now.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhooks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewWebhookRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedWebhook'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/webhooks/{id}:
    delete:
      operationId: delete_webhook
      description: Deletes the webhook with its deliveries, sent or not.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhooks
      security:
      - bearer: []
      responses:
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/webhooks/{id}/deliveries:
    get:
      operationId: list_deliveries
      description: The delivery log, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhooks
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeliveryList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/webhooks/{id}/test:
    post:
      operationId: test_webhook
      description: Queues a message of the type `webhook.test`. The delivery log shows
        how it fares.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhooks
      security:
      - bearer: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/webhooks/deliveries/{id}/resend:
    post:
      operationId: resend_delivery
      description: Has a delivery tried again now, under the same `webhook-id`.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhooks
      security:
      - bearer: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tokens:
    get:
      operationId: list_personal_tokens
      description: The caller's own.
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 50
      tags:
      - tokens
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TokenList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_personal_token
      description: A token that acts as the caller, in all of their tenants.
      tags:
      - tokens
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewPersonalTokenRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedToken'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tokens/{id}:
    delete:
      operationId: revoke_personal_token
      description: Revokes the token at once, with all the tokens that came of it.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      tags:
      - tokens
      security:
      - bearer: []
      responses:
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/usage:
    get:
      operationId: get_platform_usage
      description: The usage of all tenants. For platform admins.
      parameters:
      - in: query
        name: format
        schema:
          enum:
          - json
          - csv
          type: string
          minLength: 1
        description: |-
          Or send `Accept: text/csv`.

          * `json` - json
          * `csv` - csv
      - in: query
        name: group_by
        schema:
          type: string
          minLength: 1
          default: day,tenant,user,kind
        description: Any of these, with commas between.
      - in: query
        name: since
        schema:
          type: string
          format: date
        description: In UTC. By default, the range is 30 days.
      - in: query
        name: until
        schema:
          type: string
          format: date
        description: Included. Today by default.
      tags:
      - usage
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Usage'
            text/csv:
              schema:
                type: string
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/users:
    post:
      operationId: create_user
      description: For platform admins.
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewUserRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    ApprovalRule:
      type: object
      properties:
        name:
          type: string
          maxLength: 100
        gpus_above:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          title: More GPUs than
        run_seconds_above:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          title: May run longer than (seconds)
          description: A job with no deadline may.
        priority_above:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
        kinds:
          type: array
          items:
            type: string
            maxLength: 50
      required:
      - name
    ApprovalRuleRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 100
        gpus_above:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          title: More GPUs than
        run_seconds_above:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          title: May run longer than (seconds)
          description: A job with no deadline may.
        priority_above:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
        kinds:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 50
      required:
      - name
    ApprovalRules:
      type: object
      properties:
        rules:
          type: array
          items:
            $ref: '#/components/schemas/ApprovalRule'
          maxItems: 100
      required:
      - rules
    ApprovalRulesRequest:
      type: object
      properties:
        rules:
          type: array
          items:
            $ref: '#/components/schemas/ApprovalRuleRequest'
          maxItems: 100
      required:
      - rules
    AuditEntry:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        at:
          type: string
          format: date-time
        tenant:
          type: string
          nullable: true
        actor:
          type: string
          maxLength: 200
        user:
          type: string
          maxLength: 150
        via:
          type: string
          maxLength: 20
        action:
          type: string
          maxLength: 50
        subject:
          type: string
          maxLength: 300
        detail:
          type: object
          additionalProperties: {}
      required:
      - action
      - actor
      - detail
      - id
      - tenant
      - user
      - via
    AuditEntryList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    BackendEnum:
      enum:
      - auto
      - pods
      type: string
      description: |-
        * `auto` - The kind's operator where it is installed, otherwise plain pods
        * `pods` - Plain pods
    BlankEnum:
      enum:
      - ''
    Cluster:
      type: object
      properties:
        name:
          type: string
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        is_default:
          type: boolean
          description: New tenants go here unless told otherwise.
        backend:
          $ref: '#/components/schemas/BackendEnum'
        gang_scheduler:
          $ref: '#/components/schemas/GangSchedulerEnum'
        scheduler_name:
          type: string
          description: The gang scheduler's schedulerName, if not its usual one.
          maxLength: 63
        default_queue:
          type: string
          description: The gang scheduler's queue for jobs that name none.
          maxLength: 253
        served:
          type: array
          items:
            type: string
          description: The job kinds that it has.
        open_taints:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Keys of the taints that jobs may tolerate where their tenant's
            policy says @cluster.
        polled_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        unreachable_since:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        last_error:
          type: string
          readOnly: true
        example_image:
          type: string
          readOnly: true
          description: A busybox that it can run, if one is set.
      required:
      - example_image
      - last_error
      - name
      - polled_at
      - served
      - unreachable_since
    ClusterList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Cluster'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    ClusterObject:
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        job:
          type: string
          description: The id of the job whose label it has.
        phase:
          type: string
          description: Of a pod.
      required:
      - job
      - kind
      - name
      - phase
    Container:
      type: object
      properties:
        name:
          type: string
        init:
          type: boolean
        restarts:
          type: integer
        waiting_reason:
          type: string
        exit_code:
          type: integer
          nullable: true
        reason:
          type: string
          nullable: true
      required:
      - exit_code
      - init
      - name
      - reason
      - restarts
      - waiting_reason
    DecisionRequest:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
    Delivery:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        status:
          $ref: '#/components/schemas/StatusEnum'
        payload: {}
        tries: {}
        created_at:
          type: string
          format: date-time
        next_try_at:
          type: string
          format: date-time
          nullable: true
      required:
      - id
      - payload
    DeliveryList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    DryRun:
      type: object
      description: A job without its large fields.
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 253
        kind:
          type: string
          maxLength: 50
        tenant:
          type: string
        namespace:
          type: string
        owner:
          type: string
          maxLength: 200
        state:
          $ref: '#/components/schemas/State'
        reason:
          type: string
          description: A stable code.
        message:
          type: string
        queue_position:
          type: integer
          nullable: true
        backend:
          type: string
          maxLength: 20
        attempt:
          type: integer
          maximum: 2147483647
          minimum: 0
        resources:
          type: object
          additionalProperties:
            type: string
        labels:
          type: object
          additionalProperties:
            type: string
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        created_at:
          type: string
          format: date-time
        started_at:
          type: string
          format: date-time
          nullable: true
        deadline_at:
          type: string
          format: date-time
          nullable: true
        finished_at:
          type: string
          format: date-time
          nullable: true
        failure:
          allOf:
          - $ref: '#/components/schemas/Failure'
          nullable: true
          readOnly: true
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        manifest:
          type: object
          additionalProperties: {}
          description: After conversion and defaulting.
        submitted:
          type: string
          description: The text as it was sent.
        objects:
          type: array
          items:
            type: object
            additionalProperties: {}
          description: What would be created in the cluster.
      required:
      - backend
      - changes
      - failure
      - id
      - kind
      - labels
      - manifest
      - message
      - name
      - namespace
      - objects
      - owner
      - queue_position
      - reason
      - resources
      - state
      - submitted
      - tenant
      - warnings
    DryRunList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/DryRun'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Event:
      type: object
      properties:
        at:
          type: string
          format: date-time
        attempt:
          type: integer
        state:
          allOf:
          - $ref: '#/components/schemas/State'
          description: |-
            The job's state after the event.

            * `awaiting_approval` - Awaiting Approval
            * `queued` - Queued
            * `starting` - Starting
            * `running` - Running
            * `suspended` - Suspended
            * `stopping` - Stopping
            * `succeeded` - Succeeded
            * `failed` - Failed
            * `cancelled` - Cancelled
            * `rejected` - Rejected
        reason:
          type: string
          description: One of the service's codes, or the cluster's own word.
        message:
          type: string
        actor:
          type: string
        source:
          $ref: '#/components/schemas/SourceEnum'
        object:
          type: string
          description: 'For the cluster''s events: `Pod/NAME`.'
        warning:
          type: boolean
          description: The cluster marked it as a warning.
        count:
          type: integer
          description: How often it happened, from `at` to `last_at`.
        last_at:
          type: string
          format: date-time
      required:
      - actor
      - at
      - attempt
      - count
      - last_at
      - message
      - object
      - reason
      - source
      - state
      - warning
    EventList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Event'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Failure:
      type: object
      description: The pod that failed first. Null unless the job has failed and a
        pod can be named.
      properties:
        attempt:
          type: integer
          maximum: 2147483647
          minimum: 0
        pod:
          type: string
          maxLength: 253
        container:
          type: string
          maxLength: 63
        node:
          type: string
          maxLength: 253
        exit_code:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          nullable: true
        signal:
          type: string
          description: Such as SIGKILL, if one ended it.
          maxLength: 20
        exception:
          type: string
          description: What the program raised, if anything.
        last_lines:
          type: array
          items:
            type: string
        hint:
          type: string
          description: What to do about it, in one sentence.
        order_uncertain:
          type: boolean
          description: Another pod may have failed first.
      required:
      - attempt
      - exception
      - hint
      - last_lines
      - pod
    Finding:
      type: object
      properties:
        field:
          type: string
        code:
          type: string
        message:
          type: string
      required:
      - code
      - field
      - message
    GangSchedulerEnum:
      enum:
      - none
      - volcano
      - yunikorn
      - coscheduling
      - kueue
      type: string
      description: |-
        * `none` - The default scheduler
        * `volcano` - Volcano
        * `yunikorn` - YuniKorn
        * `coscheduling` - Coscheduling
        * `kueue` - Kueue
    Inventory:
      type: object
      properties:
        objects:
          type: array
          items:
            $ref: '#/components/schemas/ClusterObject'
        errors:
          type: array
          items:
            type: string
          description: What could not be read. With any, `objects` is incomplete.
      required:
      - errors
      - objects
    IssuedToken:
      type: object
      properties:
        token:
          type: string
          readOnly: true
          description: Shown only this once.
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 100
        role:
          oneOf:
          - $ref: '#/components/schemas/Role'
          - $ref: '#/components/schemas/BlankEnum'
        made_by:
          type: string
        created_at:
          type: string
          format: date-time
        expires_at:
          type: string
          format: date-time
          nullable: true
        last_used_at:
          type: string
          format: date-time
          nullable: true
        revoked_at:
          type: string
          format: date-time
          nullable: true
      required:
      - id
      - made_by
      - name
      - token
    IssuedWebhook:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        url:
          type: string
          maxLength: 2000
        states:
          type: array
          items:
            $ref: '#/components/schemas/State'
        created_at:
          type: string
          format: date-time
        secret:
          type: string
          readOnly: true
      required:
      - id
      - secret
      - url
    Job:
      type: object
      description: A job without its large fields.
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 253
        kind:
          type: string
          maxLength: 50
        tenant:
          type: string
        namespace:
          type: string
        owner:
          type: string
          maxLength: 200
        state:
          $ref: '#/components/schemas/State'
        reason:
          type: string
          description: A stable code.
        message:
          type: string
        queue_position:
          type: integer
          nullable: true
        backend:
          type: string
          maxLength: 20
        attempt:
          type: integer
          maximum: 2147483647
          minimum: 0
        resources:
          type: object
          additionalProperties:
            type: string
        labels:
          type: object
          additionalProperties:
            type: string
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        created_at:
          type: string
          format: date-time
        started_at:
          type: string
          format: date-time
          nullable: true
        deadline_at:
          type: string
          format: date-time
          nullable: true
        finished_at:
          type: string
          format: date-time
          nullable: true
        failure:
          allOf:
          - $ref: '#/components/schemas/Failure'
          nullable: true
          readOnly: true
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        manifest:
          type: object
          additionalProperties: {}
          description: After conversion and defaulting.
        submitted:
          type: string
          description: The text as it was sent.
      required:
      - backend
      - changes
      - failure
      - id
      - kind
      - labels
      - manifest
      - message
      - name
      - namespace
      - owner
      - queue_position
      - reason
      - resources
      - state
      - submitted
      - tenant
      - warnings
    JobList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    JobSummary:
      type: object
      description: A job without its large fields.
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 253
        kind:
          type: string
          maxLength: 50
        tenant:
          type: string
        namespace:
          type: string
        owner:
          type: string
          maxLength: 200
        state:
          $ref: '#/components/schemas/State'
        reason:
          type: string
          description: A stable code.
        message:
          type: string
        queue_position:
          type: integer
          nullable: true
        backend:
          type: string
          maxLength: 20
        attempt:
          type: integer
          maximum: 2147483647
          minimum: 0
        resources:
          type: object
          additionalProperties:
            type: string
        labels:
          type: object
          additionalProperties:
            type: string
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        created_at:
          type: string
          format: date-time
        started_at:
          type: string
          format: date-time
          nullable: true
        deadline_at:
          type: string
          format: date-time
          nullable: true
        finished_at:
          type: string
          format: date-time
          nullable: true
      required:
      - backend
      - id
      - kind
      - labels
      - message
      - name
      - namespace
      - owner
      - queue_position
      - reason
      - resources
      - state
      - tenant
    JobSummaryList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/JobSummary'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Me:
      type: object
      properties:
        name:
          type: string
          description: As in a job's `owner`.
        username:
          type: string
          description: For a service token, its maker.
        platform_admin:
          type: boolean
        token:
          $ref: '#/components/schemas/OwnToken'
        tenants:
          type: array
          items:
            $ref: '#/components/schemas/TenantRole'
      required:
      - name
      - platform_admin
      - tenants
      - token
      - username
    Member:
      type: object
      properties:
        username:
          type: string
        role:
          $ref: '#/components/schemas/Role'
      required:
      - role
      - username
    MemberList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Member'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    NewPersonalTokenRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 100
        expires_in_days:
          type: integer
          maximum: 730
          minimum: 1
          default: 90
      required:
      - name
    NewServiceTokenRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 100
        expires_in_days:
          type: integer
          maximum: 730
          minimum: 1
          default: 90
        role:
          $ref: '#/components/schemas/Role'
      required:
      - name
      - role
    NewTenantRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
        quota:
          type: object
          additionalProperties: {}
          nullable: true
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        cluster:
          type: string
          minLength: 1
          description: The default cluster unless given.
        namespace:
          type: string
          minLength: 1
          description: An existing one; otherwise one is created.
      required:
      - name
    NewUserRequest:
      type: object
      properties:
        username:
          type: string
          minLength: 1
        email:
          type: string
          minLength: 1
        password:
          type: string
          minLength: 1
          description: Without one, only OIDC signs them in.
          maxLength: 1000
        oidc_subject:
          type: string
          minLength: 1
          description: Their `sub` at the OIDC provider.
      required:
      - username
    NewWebhookRequest:
      type: object
      properties:
        url:
          type: string
          minLength: 1
          maxLength: 2000
        states:
          type: array
          items:
            $ref: '#/components/schemas/State'
          description: All, if none is given.
      required:
      - url
    OwnToken:
      type: object
      properties:
        id:
          type: string
          format: uuid
        name:
          type: string
        expires_at:
          type: string
          format: date-time
          nullable: true
      required:
      - expires_at
      - id
      - name
    PatchedPolicyRequest:
      type: object
      properties:
        pod_security:
          allOf:
          - $ref: '#/components/schemas/PodSecurityEnum'
          title: Pod Security level
          description: |-
            Also the label of a namespace that the service created, unless there are exceptions.

            * `privileged` - privileged
            * `baseline` - baseline
            * `restricted` - restricted
        allowed_capabilities:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(?!CAP_|ALL$)[A-Z_]+$
            maxLength: 253
          description: Exceptions to that level, such as IPC_LOCK.
        allowed_host_paths:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(/(?!\.\.?(/|$))[^/\s,*]+)+$
            maxLength: 253
          description: 'Exceptions to that level: paths that pods may mount, exactly
            as written.'
        allowed_host_namespaces:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(hostNetwork|hostPID|hostIPC)$
            maxLength: 253
          description: 'Exceptions to that level: hostNetwork, hostPID, hostIPC.'
        allowed_registries:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|(localhost|[a-zA-Z0-9-]+(?=[.:]))(\.[a-zA-Z0-9-]+)*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*)$
            maxLength: 253
          description: Hosts, each with an optional path, such as docker.io/pytorch;
            * is any.
        allowed_service_accounts:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Their names; * is any.
        allow_tokens:
          type: boolean
          title: Allow service account tokens
          description: Whether pods may hold credentials for the cluster.
        allowed_secrets:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Secrets that jobs may use although named like a job's ssh keys
            or a token, such as git-ssh.
        allowed_priority_classes:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Their names; @cluster is those not above the default, and *
            any that does not begin with system-.
        allowed_queues:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: 'Their names; * is any. Without *, the first is the default.
            Blank: the cluster''s default queue.'
        allowed_tolerations:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Keys of taints; @cluster is the cluster's open ones, * any
            but those of control planes and unfit nodes, and all every one.
        allowed_storage_classes:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: For claims that a job has made for it; * is any.
        allowed_volume_types:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: 'Inline volumes that the node mounts: types such as nfs, or
            CSI drivers; * is any.'
        allowed_runtime_classes:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Their names; * is any.
        allowed_networks:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Multus networks, as NAME or NAMESPACE/NAME; * is any.
        allowed_device_claims:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[a-z0-9.-]+=(none|[a-z0-9.-]+/[A-Za-z0-9_.-]+:[1-9][0-9]{0,5}))$
            maxLength: 253
          description: Claims or their templates, as NAME=RESOURCE:COUNT or NAME=none;
            * is any other, counted as nothing.
        max_priority:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: The highest jobsvc/priority.
        default_run_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The deadline of a job that sets none. Blank: the longest run
            time.'
        max_run_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The longest deadline. Blank: none.'
        max_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: The longest terminationGracePeriodSeconds.
        default_cpu:
          type: string
          description: The request of a container that has none.
          maxLength: 20
        default_memory:
          type: string
          description: The request of a container that has none.
          maxLength: 20
    PatchedTenantChangeRequest:
      type: object
      properties:
        quota:
          type: object
          additionalProperties: {}
          description: 'Replaces the whole quota. Limits by resource, and on active
            jobs: {"cpu": "8", "nvidia.com/gpu": "4", "jobs": 10}.'
        namespace:
          type: string
          description: 'Corrects one that could never be set up. Blank: one is created.'
    Pod:
      type: object
      properties:
        name:
          type: string
        role:
          type: string
        phase:
          type: string
          description: As last seen, for a pod that is gone.
        node:
          type: string
        ready:
          type: boolean
        stopped:
          type: boolean
          description: 'The service ended it with its job: it did not fail by itself.'
        restarts:
          type: integer
        created_at:
          type: string
          format: date-time
        gone_at:
          type: string
          format: date-time
          nullable: true
        containers:
          type: array
          items:
            $ref: '#/components/schemas/Container'
      required:
      - containers
      - created_at
      - gone_at
      - name
      - node
      - phase
      - ready
      - restarts
      - role
      - stopped
    PodList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Pod'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    PodSecurityEnum:
      enum:
      - privileged
      - baseline
      - restricted
      type: string
      description: |-
        * `privileged` - privileged
        * `baseline` - baseline
        * `restricted` - restricted
    Policy:
      type: object
      properties:
        pod_security:
          allOf:
          - $ref: '#/components/schemas/PodSecurityEnum'
          title: Pod Security level
          description: |-
            Also the label of a namespace that the service created, unless there are exceptions.

            * `privileged` - privileged
            * `baseline` - baseline
            * `restricted` - restricted
        allowed_capabilities:
          type: array
          items:
            type: string
            pattern: ^(?!CAP_|ALL$)[A-Z_]+$
            maxLength: 253
          description: Exceptions to that level, such as IPC_LOCK.
        allowed_host_paths:
          type: array
          items:
            type: string
            pattern: ^(/(?!\.\.?(/|$))[^/\s,*]+)+$
            maxLength: 253
          description: 'Exceptions to that level: paths that pods may mount, exactly
            as written.'
        allowed_host_namespaces:
          type: array
          items:
            type: string
            pattern: ^(hostNetwork|hostPID|hostIPC)$
            maxLength: 253
          description: 'Exceptions to that level: hostNetwork, hostPID, hostIPC.'
        allowed_registries:
          type: array
          items:
            type: string
            pattern: ^(\*|(localhost|[a-zA-Z0-9-]+(?=[.:]))(\.[a-zA-Z0-9-]+)*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*)$
            maxLength: 253
          description: Hosts, each with an optional path, such as docker.io/pytorch;
            * is any.
        allowed_service_accounts:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Their names; * is any.
        allow_tokens:
          type: boolean
          title: Allow service account tokens
          description: Whether pods may hold credentials for the cluster.
        allowed_secrets:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Secrets that jobs may use although named like a job's ssh keys
            or a token, such as git-ssh.
        allowed_priority_classes:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Their names; @cluster is those not above the default, and *
            any that does not begin with system-.
        allowed_queues:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: 'Their names; * is any. Without *, the first is the default.
            Blank: the cluster''s default queue.'
        allowed_tolerations:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Keys of taints; @cluster is the cluster's open ones, * any
            but those of control planes and unfit nodes, and all every one.
        allowed_storage_classes:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: For claims that a job has made for it; * is any.
        allowed_volume_types:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: 'Inline volumes that the node mounts: types such as nfs, or
            CSI drivers; * is any.'
        allowed_runtime_classes:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Their names; * is any.
        allowed_networks:
          type: array
          items:
            type: string
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Multus networks, as NAME or NAMESPACE/NAME; * is any.
        allowed_device_claims:
          type: array
          items:
            type: string
            pattern: ^(\*|[a-z0-9.-]+=(none|[a-z0-9.-]+/[A-Za-z0-9_.-]+:[1-9][0-9]{0,5}))$
            maxLength: 253
          description: Claims or their templates, as NAME=RESOURCE:COUNT or NAME=none;
            * is any other, counted as nothing.
        max_priority:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: The highest jobsvc/priority.
        default_run_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The deadline of a job that sets none. Blank: the longest run
            time.'
        max_run_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The longest deadline. Blank: none.'
        max_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: The longest terminationGracePeriodSeconds.
        default_cpu:
          type: string
          description: The request of a container that has none.
          maxLength: 20
        default_memory:
          type: string
          description: The request of a container that has none.
          maxLength: 20
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        code:
          type: string
          description: Stable, for programs.
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
      required:
      - code
      - detail
      - errors
      - status
      - title
      - type
    Role:
      enum:
      - viewer
      - submitter
      - approver
      - admin
      type: string
      description: |-
        * `viewer` - Viewer
        * `submitter` - Submitter
        * `approver` - Approver
        * `admin` - Admin
    RoleRequest:
      type: object
      properties:
        role:
          $ref: '#/components/schemas/Role'
      required:
      - role
    Run:
      type: object
      properties:
        attempt:
          type: integer
        pod:
          type: string
        container:
          type: string
        run:
          type: integer
        exit_code:
          type: integer
          nullable: true
        stored_bytes:
          type: integer
          description: With timestamps, before compression.
        complete:
          type: boolean
          description: The stored copy reaches the run's end.
      required:
      - attempt
      - complete
      - container
      - exit_code
      - pod
      - run
      - stored_bytes
    RunList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Run'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    SourceEnum:
      enum:
      - service
      - cluster
      type: string
      description: |-
        * `service` - service
        * `cluster` - cluster
    State:
      enum:
      - awaiting_approval
      - queued
      - starting
      - running
      - suspended
      - stopping
      - succeeded
      - failed
      - cancelled
      - rejected
      type: string
      description: |-
        * `awaiting_approval` - Awaiting Approval
        * `queued` - Queued
        * `starting` - Starting
        * `running` - Running
        * `suspended` - Suspended
        * `stopping` - Stopping
        * `succeeded` - Succeeded
        * `failed` - Failed
        * `cancelled` - Cancelled
        * `rejected` - Rejected
    StatusEnum:
      enum:
      - pending
      - delivered
      - failed
      type: string
      description: |-
        * `pending` - Pending
        * `delivered` - Delivered
        * `failed` - Failed
    Tenant:
      type: object
      properties:
        name:
          type: string
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          maxLength: 56
        cluster:
          type: string
        namespace:
          type: string
        quota:
          type: object
          additionalProperties: {}
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        created_at:
          type: string
          format: date-time
          readOnly: true
        role:
          type: string
          readOnly: true
          description: The caller's.
        in_use:
          type: object
          additionalProperties:
            oneOf:
            - type: string
            - type: integer
          readOnly: true
          description: What the tenant's active jobs hold.
      required:
      - cluster
      - created_at
      - in_use
      - name
      - namespace
      - quota
      - role
    TenantRole:
      type: object
      properties:
        name:
          type: string
        role:
          $ref: '#/components/schemas/Role'
      required:
      - name
      - role
    TenantSummary:
      type: object
      properties:
        name:
          type: string
          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
          maxLength: 56
        cluster:
          type: string
        namespace:
          type: string
        quota:
          type: object
          additionalProperties: {}
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - cluster
      - created_at
      - name
      - namespace
      - quota
    TenantSummaryList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/TenantSummary'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Token:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 100
        role:
          oneOf:
          - $ref: '#/components/schemas/Role'
          - $ref: '#/components/schemas/BlankEnum'
        made_by:
          type: string
        created_at:
          type: string
          format: date-time
        expires_at:
          type: string
          format: date-time
          nullable: true
        last_used_at:
          type: string
          format: date-time
          nullable: true
        revoked_at:
          type: string
          format: date-time
          nullable: true
      required:
      - id
      - made_by
      - name
    TokenList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Token'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Usage:
      type: object
      properties:
        since:
          type: string
          format: date
        until:
          type: string
          format: date
        results:
          type: array
          items:
            $ref: '#/components/schemas/UsageRow'
      required:
      - results
      - since
      - until
    UsageRow:
      type: object
      properties:
        day:
          type: string
          format: date
        tenant:
          type: string
        user:
          type: string
        kind:
          type: string
        gpu_hours:
          type: number
          format: double
        cpu_hours:
          type: number
          format: double
        memory_gib_hours:
          type: number
          format: double
      required:
      - cpu_hours
      - gpu_hours
      - memory_gib_hours
    User:
      type: object
      properties:
        username:
          type: string
          description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
            only.
          pattern: ^[\w.@+-]+$
          maxLength: 150
        email:
          title: Email address
          oneOf:
          - type: string
            format: email
            maxLength: 254
          - type: string
            maxLength: 0
      required:
      - username
    Webhook:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        url:
          type: string
          maxLength: 2000
        states:
          type: array
          items:
            $ref: '#/components/schemas/State'
        created_at:
          type: string
          format: date-time
      required:
      - id
      - url
    WebhookList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
