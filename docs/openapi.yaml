openapi: 3.0.3
info:
  title: jobsvc
  version: '1'
  description: Run distributed training and batch jobs on Kubernetes. Errors are RFC
    9457 problems.
paths:
  /api/v1/all-tokens:
    get:
      operationId: list_all_tokens
      description: 'For platform admins: everyone''s tokens, newest first.'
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
      - in: query
        name: tenant
        schema:
          type: string
          minLength: 1
      - in: query
        name: user
        schema:
          type: string
          minLength: 1
        description: Only those that this person made.
      tags:
      - platform
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnyTokenList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/all-tokens/{id}:
    delete:
      operationId: revoke_any_token
      description: For platform admins. Also revokes the tokens that it made.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      tags:
      - platform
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
  /api/v1/apply:
    post:
      operationId: apply_settings
      description: For platform admins. Makes a tenant as the document says, all or
        none, and lists what changed.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would be done, and do nothing.
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TenantSettingsRequest'
        required: true
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SettingChangeList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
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
    post:
      operationId: add_cluster
      description: For platform admins. `kubeconfig` is the path of a file on the
        service's hosts.
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ClusterSettingsRequest'
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClusterDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters/{cluster}:
    get:
      operationId: get_cluster
      description: For platform admins.
      parameters:
      - in: path
        name: cluster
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
                $ref: '#/components/schemas/ClusterDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: change_cluster
      description: For platform admins. Fields that are left out keep their values.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedClusterSettingsRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClusterDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: delete_cluster
      description: For platform admins. Only a cluster that no tenant has a share
        of.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      tags:
      - platform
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
  /api/v1/clusters/{cluster}/check:
    post:
      operationId: check_cluster
      description: For platform admins. Makes the requests that the poll depends on.
      parameters:
      - in: path
        name: cluster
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
                $ref: '#/components/schemas/Check'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters/{cluster}/drain:
    post:
      operationId: drain_cluster
      description: For platform admins. Pauses it, and moves or suspends its jobs,
        which it lists.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DrainRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AffectedJobList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters/{cluster}/nodes/{node}:
    get:
      operationId: get_node
      description: For platform admins. A node with the evidence against it.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      - in: path
        name: node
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
                $ref: '#/components/schemas/NodeDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters/{cluster}/nodes/{node}/clear:
    post:
      operationId: clear_node
      description: For platform admins. The node is used again, and the evidence against
        it is dropped.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      - in: path
        name: node
        schema:
          type: string
        required: true
      tags:
      - platform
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
  /api/v1/clusters/{cluster}/nodes/{node}/set-aside:
    post:
      operationId: set_node_aside
      description: For platform admins. New attempts of all tenants avoid the node
        until it is cleared.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      - in: path
        name: node
        schema:
          type: string
        required: true
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SetAsideRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters/{cluster}/pause:
    post:
      operationId: pause_cluster
      description: For platform admins. No job starts there until it is resumed, and
        those that run go on.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PauseRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClusterDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/clusters/{cluster}/resume:
    post:
      operationId: resume_cluster
      description: For platform admins. Also resumes the jobs that a drain suspended.
      parameters:
      - in: path
        name: cluster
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
                $ref: '#/components/schemas/ClusterDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/jobs:
    get:
      operationId: list_all_jobs
      description: 'For platform admins: the jobs of all tenants, newest first.'
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
        description: Only jobs that were last admitted there.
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
      - in: query
        name: sweep
        schema:
          type: string
        description: The id of a sweep, whose trials they are.
      tags:
      - platform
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
  /api/v1/nodes:
    get:
      operationId: list_nodes
      description: For platform admins. The nodes that jobs have failed of or that
        are set aside, the worst first.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          minLength: 1
          pattern: ^[-a-zA-Z0-9_]+$
      - in: query
        name: status
        schema:
          enum:
          - set_aside
          - suspect
          - watched
          type: string
          minLength: 1
        description: |-
          * `set_aside` - set_aside
          * `suspect` - suspect
          * `watched` - watched
      tags:
      - platform
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NodeList'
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
  /api/v1/tenants/{tenant}/archive:
    post:
      operationId: archive_tenant
      description: For platform admins. Ends everyone's access and cancels its jobs,
        which it lists.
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
                $ref: '#/components/schemas/AffectedJobList'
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
  /api/v1/tenants/{tenant}/capacity:
    get:
      operationId: get_capacity
      description: What is free on each of the tenant's clusters.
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
                $ref: '#/components/schemas/CapacityList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/clusters:
    get:
      operationId: list_placements
      description: The tenant's clusters, in the order in which a job tries them unless
        it says otherwise.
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
                $ref: '#/components/schemas/PlacementList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/clusters/{cluster}:
    get:
      operationId: get_placement
      description: The tenant's share of one cluster.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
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
                $ref: '#/components/schemas/Placement'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: set_placement
      description: For platform admins. Gives the tenant a share of the cluster, or
        changes its limits there.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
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
              $ref: '#/components/schemas/PlacementChangeRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Placement'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: remove_placement
      description: For platform admins. Only a share that has never been used.
      parameters:
      - in: path
        name: cluster
        schema:
          type: string
        required: true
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
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/code:
    get:
      operationId: list_code
      description: The tenant's snapshots of code, newest first.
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
      - code
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SnapshotPage'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: upload_code
      description: Takes a .tar.gz of a folder's contents. A job names its `id` as
        its `code`.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - code
      requestBody:
        content:
          application/gzip:
            schema:
              type: string
              format: binary
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Snapshot'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/code/{id}:
    get:
      operationId: get_code
      description: Tells a client that it need not send an archive with this SHA-256.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - code
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredSnapshot'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/code/{id}/archive:
    get:
      operationId: download_code
      description: The .tar.gz, as it was sent.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - code
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/gzip:
              schema:
                type: string
                format: binary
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
        name: sort
        schema:
          type: string
          minLength: 1
          default: ''
        description: 'A metric: only the jobs that have printed it, lowest first,
          or with `-` highest.'
      - in: query
        name: state
        schema:
          type: string
        description: One state, or several with commas between them.
      - in: query
        name: sweep
        schema:
          type: string
        description: The id of a sweep, whose trials they are.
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
    patch:
      operationId: change_job
      description: Changes the priority of a job that waits, under the tenant's policy
        and approval rules.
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
              $ref: '#/components/schemas/PatchedJobChangeRequest'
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
  /api/v1/tenants/{tenant}/jobs/{id}/exec:
    get:
      operationId: exec_in_job
      description: A WebSocket that runs one command in a container. For the job's
        owner and the tenant's admins.
      parameters:
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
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
        description: Such as worker-0. The lead by default.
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
        '101':
          description: The connection is now a WebSocket.
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/files:
    get:
      operationId: list_job_files
      description: What a folder holds, by name.
      parameters:
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
          default: ''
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
          default: 1000
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: query
        name: pod
        schema:
          type: string
          default: ''
        description: Such as worker-0. The lead by default.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - files
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Folder'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: unpack_job_files
      description: Unpacks a tar archive of at most 1,000 entries into a folder, which
        is made if need be.
      parameters:
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: query
        name: pod
        schema:
          type: string
          default: ''
        description: Such as worker-0. The lead by default.
      - in: query
        name: sha256
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[0-9a-f]{64}$
        description: Of the body.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - files
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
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
  /api/v1/tenants/{tenant}/jobs/{id}/files/content:
    get:
      operationId: download_job_file
      description: A file as it is, or a folder as a tar archive.
      parameters:
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: query
        name: pod
        schema:
          type: string
          default: ''
        description: Such as worker-0. The lead by default.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: trailer
        schema:
          type: boolean
          default: false
        description: Add 512 bytes that hold `sha256 HASH` or `error TEXT`, padded
          with NULs.
      tags:
      - files
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            application/x-tar:
              schema:
                type: string
                format: binary
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: upload_job_file
      description: Writes a file, or one part of it. The file has its name only once
        it is whole and verified.
      parameters:
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: last
        schema:
          type: boolean
          default: true
        description: The last part gives the file its name.
      - in: query
        name: mode
        schema:
          type: integer
          maximum: 511
          minimum: 0
          default: 420
        description: In decimal.
      - in: query
        name: name
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^(?!\.\.?$)[^/]+$
        description: The file's, if `path` is a folder.
      - in: query
        name: offset
        schema:
          type: integer
          maximum: 4611686018427387904
          minimum: 0
          format: int64
          default: 0
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: query
        name: pod
        schema:
          type: string
          default: ''
        description: Such as worker-0. The lead by default.
      - in: query
        name: sha256
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[0-9a-f]{64}$
        description: Of the body.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: upload
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[0-9a-zA-Z]{1,64}$
        description: The same for all parts.
      tags:
      - files
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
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
  /api/v1/tenants/{tenant}/jobs/{id}/metrics:
    get:
      operationId: list_metrics
      description: The metrics that the job names, with the values that its lead pod
        has printed.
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
                $ref: '#/components/schemas/SeriesList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/{id}/pipeline:
    get:
      operationId: get_pipeline
      description: What the job waits for, and the jobs that wait for it.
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
                $ref: '#/components/schemas/Pipeline'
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
  /api/v1/tenants/{tenant}/jobs/{id}/port-forward:
    get:
      operationId: forward_port
      description: A WebSocket for one connection to a pod's port. For the job's owner
        and the tenant's admins.
      parameters:
      - in: query
        name: container
        schema:
          type: string
          default: ''
        description: The main one by default.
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
        description: Such as worker-0. The lead by default.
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
        '101':
          description: The connection is now a WebSocket.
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
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ResubmissionRequest'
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
  /api/v1/tenants/{tenant}/jobs/{id}/resubmit-downstream:
    post:
      operationId: resubmit_downstream
      description: |-
        Resubmits a finished job and its owner's jobs that come after it: all of them, or none.

        The changes are to the first alone.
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
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ResubmissionRequest'
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobList'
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
  /api/v1/tenants/{tenant}/jobs/{id}/utilisation:
    get:
      operationId: get_job_utilisation
      description: CPU, memory and GPU use of each pod beside its request, with advice.
        It stays once the job ends.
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
      - usage
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Utilisation'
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
  /api/v1/tenants/{tenant}/jobs/cancel:
    post:
      operationId: cancel_jobs
      description: As `cancel` for each job. One refusal does not stop the rest, and
        a selector passes over the jobs whose state does not allow it.
      parameters:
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
              $ref: '#/components/schemas/ChosenJobsRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Outcome'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/resume:
    post:
      operationId: resume_jobs
      description: As `resume` for each job. One refusal does not stop the rest, and
        a selector passes over the jobs whose state does not allow it.
      parameters:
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
              $ref: '#/components/schemas/ChosenJobsRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Outcome'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/jobs/suspend:
    post:
      operationId: suspend_jobs
      description: As `suspend` for each job. One refusal does not stop the rest,
        and a selector passes over the jobs whose state does not allow it.
      parameters:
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
              $ref: '#/components/schemas/ChosenJobsRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Outcome'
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
  /api/v1/tenants/{tenant}/notifications:
    get:
      operationId: list_notifications
      description: Where the caller is told of things in this tenant.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - notifications
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NotificationList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_notification
      description: Has the caller told of their own jobs, sweeps and schedules, and
        of what awaits their approval.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - notifications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewNotificationRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedNotification'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/notifications/{id}:
    delete:
      operationId: delete_notification
      description: Deletes it with its messages, sent or not.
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
      - notifications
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
  /api/v1/tenants/{tenant}/notifications/{id}/deliveries:
    get:
      operationId: list_notification_deliveries
      description: Its messages and how they fared, newest first.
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
      - notifications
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
  /api/v1/tenants/{tenant}/notifications/{id}/test:
    post:
      operationId: test_notification
      description: Queues a test message.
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
      - notifications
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
  /api/v1/tenants/{tenant}/queue:
    get:
      operationId: get_queue
      description: The tenant's queued jobs, in order.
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
      - jobs
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedJobList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/restore:
    post:
      operationId: restore_tenant
      description: For platform admins. Gives an archived tenant's members and tokens
        their access again.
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
        '204':
          description: No response body
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/schedules:
    get:
      operationId: list_schedules
      description: The tenant's schedules, newest first.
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
      - in: query
        name: name
        schema:
          type: string
          minLength: 1
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - schedules
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleSummaryList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_schedule
      description: Has a job or a pipeline submitted at each due time. Sending the
        same again makes no second one.
      parameters:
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
      - schedules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewScheduleRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/schedules/{id}:
    get:
      operationId: get_schedule
      description: The schedule, with the text of its jobs.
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
      - schedules
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: update_schedule
      description: 'For its owner: replaces what it runs and when. It keeps its name
        and its history.'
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
      - schedules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewScheduleRequest'
        required: true
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: delete_schedule
      description: Deletes the schedule and its history. Its jobs stay.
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
      - schedules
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
  /api/v1/tenants/{tenant}/schedules/{id}/pause:
    post:
      operationId: pause_schedule
      description: Its jobs that are under way go on.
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
      - schedules
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/schedules/{id}/resume:
    post:
      operationId: resume_schedule
      description: The due times that it has let pass are not made up for.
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
      - schedules
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/schedules/{id}/run:
    post:
      operationId: run_schedule
      description: Makes a run now, in the owner's name. The next due time stays as
        it is.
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
      - schedules
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleRun'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/schedules/{id}/runs:
    get:
      operationId: list_schedule_runs
      description: The schedule's history, newest first.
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
      - schedules
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleRunList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/secrets:
    get:
      operationId: list_secrets
      description: Your own and the shared ones, with their keys. No route gives a
        value back.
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
      - secrets
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SecretList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/secrets/{name}:
    put:
      operationId: set_secret
      description: Makes the secret, or replaces it whole.
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - secrets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SecretValuesRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Secret'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: add_to_secret
      description: Makes the secret, or sets these keys in it and keeps the others.
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - secrets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSecretValuesRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Secret'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: delete_secret
      description: Deletes your own of this name, or else the shared one. Running
        attempts keep their copies.
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - in: query
        name: shared
        schema:
          type: boolean
        description: Which one, if you have your own as well.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - secrets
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
  /api/v1/tenants/{tenant}/settings:
    get:
      operationId: get_settings
      description: 'For platform admins: the tenant''s clusters, members, approval
        rules and policy.'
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
                $ref: '#/components/schemas/TenantSettings'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps:
    get:
      operationId: list_sweeps
      description: The tenant's sweeps, newest first.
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
      - in: query
        name: name
        schema:
          type: string
          minLength: 1
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - sweeps
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SweepList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: submit_sweep
      description: Runs a job once for each point, with the point's parameters as
        environment variables.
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
      - sweeps
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSweepRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sweep'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps/{id}:
    get:
      operationId: get_sweep
      description: The sweep, with its trials' counts and the best of them.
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
      - sweeps
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: change_sweep
      description: Changes how many trials it has at a time. Those that exist go on.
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
      - sweeps
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSweepChangeRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: delete_sweep
      description: Deletes a finished sweep and its table. Its jobs stay.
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
      - sweeps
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
  /api/v1/tenants/{tenant}/sweeps/{id}/approve:
    post:
      operationId: approve_sweep
      description: Lets all of a held sweep run.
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
      - sweeps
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
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps/{id}/cancel:
    post:
      operationId: cancel_sweep
      description: Ends the sweep and its trials, or only some of the trials.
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
      - sweeps
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ChosenTrialsRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps/{id}/curves:
    get:
      operationId: get_curves
      description: One metric's values in up to 20 trials, from the first page of
        `trials`.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: metric
        schema:
          type: string
          minLength: 1
          default: ''
        description: The sweep's own by default.
      - in: query
        name: sort
        schema:
          type: string
          minLength: 1
          default: ''
        description: '`number`, `state`, a parameter or a metric; with `-` before
          it, highest first.'
      - in: query
        name: state
        schema:
          enum:
          - pending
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
          default: ''
          minLength: 1
        description: |-
          * `pending` - pending
          * `awaiting_approval` - awaiting_approval
          * `queued` - queued
          * `starting` - starting
          * `running` - running
          * `suspended` - suspended
          * `stopping` - stopping
          * `succeeded` - succeeded
          * `failed` - failed
          * `cancelled` - cancelled
          * `rejected` - rejected
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - sweeps
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Curves'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps/{id}/reject:
    post:
      operationId: reject_sweep
      description: Ends a sweep that a rule holds.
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
      - sweeps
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
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps/{id}/rerun:
    post:
      operationId: rerun_sweep
      description: Gives each failed trial a new job.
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
      - sweeps
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sweep'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/sweeps/{id}/trials:
    get:
      operationId: list_trials
      description: Each point with its results, also those that have no job yet or
        no longer.
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
        description: As found in `next`.
      - in: query
        name: format
        schema:
          enum:
          - csv
          type: string
          minLength: 1
        description: |-
          All the trials, as CSV.

          * `csv` - csv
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
      - in: query
        name: sort
        schema:
          type: string
          minLength: 1
          default: ''
        description: '`number`, `state`, a parameter or a metric; with `-` before
          it, highest first.'
      - in: query
        name: state
        schema:
          enum:
          - pending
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
          default: ''
          minLength: 1
        description: |-
          * `pending` - pending
          * `awaiting_approval` - awaiting_approval
          * `queued` - queued
          * `starting` - starting
          * `running` - running
          * `suspended` - suspended
          * `stopping` - stopping
          * `succeeded` - succeeded
          * `failed` - failed
          * `cancelled` - cancelled
          * `rejected` - rejected
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - sweeps
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrialList'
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
        description: Any of month, day, tenant, cluster, user, kind, job, accelerator,
          outcome and one label:KEY, with commas between.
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
  /api/v1/tenants/{tenant}/utilisation:
    get:
      operationId: list_utilisation
      description: What each running job uses now, newest first. Means and peaks are
        in the job's own route.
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
      - usage
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobUseList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/volumes:
    get:
      operationId: list_volumes
      description: Every claim in the tenant's namespaces, also those that an admin
        made.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - volumes
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VolumeList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: create_volume
      description: Makes storage that outlasts jobs. It counts against the quota's
        `storage`.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - volumes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewVolumeRequest'
        required: true
      security:
      - bearer: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Volume'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tenants/{tenant}/volumes/{volume}:
    get:
      operationId: get_volume
      description: One volume, with the jobs that use it.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - volumes
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Volume'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: grow_volume
      description: Makes it larger, if its storage class can.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - volumes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedVolumeSizeRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Volume'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: delete_volume
      description: Deletes it with all its files. It is refused while an unfinished
        job mounts it.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - volumes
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
  /api/v1/tenants/{tenant}/volumes/{volume}/files:
    get:
      operationId: list_volume_files
      description: What a folder holds, by name.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: query
        name: cursor
        schema:
          type: string
          minLength: 1
          default: ''
        description: As found in `next`.
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 1000
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - files
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Folder'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: unpack_volume_files
      description: Unpacks a tar archive of at most 1,000 entries into a folder, which
        is made if need be.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: query
        name: sha256
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[0-9a-f]{64}$
        description: Of the body.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - files
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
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
  /api/v1/tenants/{tenant}/volumes/{volume}/files/content:
    get:
      operationId: download_volume_file
      description: A file as it is, or a folder as a tar archive.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: trailer
        schema:
          type: boolean
          default: false
        description: Add 512 bytes that hold `sha256 HASH` or `error TEXT`, padded
          with NULs.
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - files
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            application/x-tar:
              schema:
                type: string
                format: binary
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: upload_volume_file
      description: Writes a file, or one part of it. The file has its name only once
        it is whole and verified.
      parameters:
      - in: query
        name: cluster
        schema:
          type: string
          default: ''
        description: Needed only if several clusters have a volume of this name.
      - in: query
        name: last
        schema:
          type: boolean
          default: true
        description: The last part gives the file its name.
      - in: query
        name: mode
        schema:
          type: integer
          maximum: 511
          minimum: 0
          default: 420
        description: In decimal.
      - in: query
        name: name
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^(?!\.\.?$)[^/]+$
        description: The file's, if `path` is a folder.
      - in: query
        name: offset
        schema:
          type: integer
          maximum: 4611686018427387904
          minimum: 0
          format: int64
          default: 0
      - in: query
        name: path
        schema:
          type: string
          default: ''
          maxLength: 4096
      - in: query
        name: sha256
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[0-9a-f]{64}$
        description: Of the body.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: upload
        schema:
          type: string
          minLength: 1
          default: ''
          pattern: ^[0-9a-zA-Z]{1,64}$
        description: The same for all parts.
      - in: path
        name: volume
        schema:
          type: string
        required: true
      tags:
      - files
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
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
        description: Any of month, day, tenant, cluster, user, kind, job, accelerator,
          outcome and one label:KEY, with commas between.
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
    get:
      operationId: list_users
      description: For platform admins.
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
      - platform
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UserDetailList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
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
  /api/v1/users/{username}:
    get:
      operationId: get_user
      description: For platform admins.
      parameters:
      - in: path
        name: username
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
                $ref: '#/components/schemas/UserDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: change_user
      description: For platform admins. Fields that are left out keep their values,
        and a null password removes it.
      parameters:
      - in: path
        name: username
        schema:
          type: string
        required: true
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedUserChangeRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UserDetail'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/users/{username}/offboard:
    post:
      operationId: offboard_user
      description: For platform admins. Ends all of a person's access, and lists what
        that does.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would be done, and do nothing.
      - in: path
        name: username
        schema:
          type: string
        required: true
      tags:
      - platform
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OffboardRequest'
      security:
      - bearer: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EffectList'
          description: ''
        default:
          description: A refusal or a failure.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    AccessModeEnum:
      enum:
      - ReadWriteOnce
      - ReadWriteMany
      - ReadWriteOncePod
      type: string
      description: |-
        * `ReadWriteOnce` - ReadWriteOnce
        * `ReadWriteMany` - ReadWriteMany
        * `ReadWriteOncePod` - ReadWriteOncePod
    AffectedJob:
      type: object
      properties:
        id:
          type: string
          format: uuid
        tenant:
          type: string
        name:
          type: string
      required:
      - id
      - name
      - tenant
    AffectedJobList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/AffectedJob'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    AnyToken:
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
        tenant:
          type: string
          nullable: true
          description: Null for a personal one.
      required:
      - id
      - made_by
      - name
      - tenant
    AnyTokenList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/AnyToken'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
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
    Best:
      type: object
      properties:
        job:
          type: string
          format: uuid
          nullable: true
          description: Null once it is deleted.
        name:
          type: string
        number:
          type: integer
        parameters:
          type: object
          additionalProperties: {}
        value:
          type: number
          format: double
      required:
      - job
      - name
      - number
      - parameters
      - value
    BlankEnum:
      enum:
      - ''
    Capacity:
      type: object
      properties:
        cluster:
          type: string
        paused_at:
          type: string
          format: date-time
          nullable: true
        pause_message:
          type: string
        unreachable_since:
          type: string
          format: date-time
          nullable: true
        capacity:
          type: object
          additionalProperties:
            type: string
          description: What the cluster's ready nodes have, or what an admin has stated.
        free:
          type: object
          additionalProperties:
            type: string
          description: What no job of any tenant holds.
        lent:
          type: object
          additionalProperties:
            type: string
          description: What borrowers hold, which a job within its quota can have
            too.
        quota:
          type: object
          additionalProperties: {}
        borrow_up_to:
          type: object
          additionalProperties: {}
        in_use:
          type: object
          additionalProperties:
            type: string
          description: What this tenant's jobs hold, with what they borrow.
        borrowed:
          type: object
          additionalProperties:
            type: string
          description: What this tenant's jobs borrow.
      required:
      - borrow_up_to
      - borrowed
      - capacity
      - cluster
      - free
      - in_use
      - lent
      - pause_message
      - paused_at
      - quota
      - unreachable_since
    CapacityList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Capacity'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    ChannelEnum:
      enum:
      - webhook
      - slack
      - email
      type: string
      description: |-
        * `webhook` - Webhook
        * `slack` - Slack
        * `email` - Email
    Check:
      type: object
      properties:
        message:
          type: string
      required:
      - message
    ChosenJobsRequest:
      type: object
      properties:
        ids:
          type: array
          items:
            type: string
            format: uuid
          maxItems: 2000
        selector:
          type: string
          minLength: 1
          description: Labels, as in `team=vision,run`, which must all match.
          maxLength: 2000
    ChosenTrialsRequest:
      type: object
      properties:
        trials:
          type: array
          items:
            type: integer
            maximum: 2147483647
            minimum: 0
          description: The numbers of the trials to cancel. Left out, the whole sweep
            is cancelled.
          maxItems: 10000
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
        paused_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        pause_message:
          type: string
          readOnly: true
      required:
      - example_image
      - last_error
      - name
      - pause_message
      - paused_at
      - polled_at
      - served
      - unreachable_since
    ClusterDetail:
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
        paused_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        pause_message:
          type: string
          readOnly: true
        prometheus_url:
          title: Prometheus
          description: 'Its address. Blank: JOBSVC_PROMETHEUS_URL, if the cluster
            names no kubeconfig or context.'
          oneOf:
          - type: string
            pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
            maxLength: 500
          - type: string
            maxLength: 0
        prometheus_token_file:
          type: string
          description: A file on the service's hosts that holds a bearer token, if
            it needs one.
          maxLength: 500
        prometheus_labels:
          description: If it holds several clusters, the labels of this one, such
            as cluster="east".
          oneOf:
          - type: string
            pattern: ^[a-zA-Z_][a-zA-Z0-9_]* *= *"[^"\\\n]*"( *, *[a-zA-Z_][a-zA-Z0-9_]*
              *= *"[^"\\\n]*")*$
            maxLength: 500
          - type: string
            maxLength: 0
        prices:
          description: 'For an hour of a device, a core or a GiB of memory: {"nvidia.com/gpu":
            2.5, "cpu": 0.03}.'
        kubeconfig:
          type: string
          description: 'A file''s path on the service''s hosts. Blank: $KUBECONFIG,
            or the pod''s service account.'
          maxLength: 500
        context:
          type: string
          description: 'Blank: the file''s current context.'
          maxLength: 200
        domain:
          type: string
          description: The cluster's DNS domain.
          maxLength: 100
        allow_metadata:
          type: boolean
          title: Pods may reach the cloud's metadata address
          description: For workload identity. Unless the cloud hides them, pods get
            the node's credentials too.
        helper_image:
          type: string
          description: 'A busybox that unpacks code and reaches volumes. Blank: JOBSVC_HELPER_IMAGE.'
          maxLength: 500
        default_backoff_limit:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: For jobs that set none.
        max_disruptions:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: New attempts that a job gets after evictions, preemptions and
            faulty nodes.
        start_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a start that cannot heal, such as a missing image,
            is kept trying.
        finish_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long the other pods may run on once a job has succeeded.
        leftover_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a finished job's pods stay, when it sets no TTL.
        spill_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a job waits for nodes here, if it may run on another
            cluster too.
        capacity:
          type: object
          additionalProperties: {}
        concurrency:
          type: integer
          maximum: 32767
          minimum: 1
          description: Worker processes that may launch and stop jobs here at the
            same time.
        requests_per_second:
          type: integer
          maximum: 2147483647
          minimum: 10
          description: What those processes may ask of the API server together. Polls
            and logs come on top.
        log_reads_per_second:
          type: integer
          maximum: 32767
          minimum: 1
          description: How many logs may be copied each second. A copy takes two requests
            to the API server.
        node_capacity:
          type: object
          additionalProperties: {}
      required:
      - capacity
      - example_image
      - last_error
      - name
      - node_capacity
      - pause_message
      - paused_at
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
    ClusterSettingsRequest:
      type: object
      properties:
        prometheus_url:
          title: Prometheus
          description: 'Its address. Blank: JOBSVC_PROMETHEUS_URL, if the cluster
            names no kubeconfig or context.'
          oneOf:
          - type: string
            pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
            maxLength: 500
          - type: string
            maxLength: 0
        prometheus_token_file:
          type: string
          description: A file on the service's hosts that holds a bearer token, if
            it needs one.
          maxLength: 500
        prometheus_labels:
          description: If it holds several clusters, the labels of this one, such
            as cluster="east".
          oneOf:
          - type: string
            pattern: ^[a-zA-Z_][a-zA-Z0-9_]* *= *"[^"\\\n]*"( *, *[a-zA-Z_][a-zA-Z0-9_]*
              *= *"[^"\\\n]*")*$
            maxLength: 500
          - type: string
            maxLength: 0
        prices:
          description: 'For an hour of a device, a core or a GiB of memory: {"nvidia.com/gpu":
            2.5, "cpu": 0.03}.'
        name:
          type: string
          minLength: 1
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        is_default:
          type: boolean
          description: New tenants go here unless told otherwise.
        kubeconfig:
          type: string
          description: 'A file''s path on the service''s hosts. Blank: $KUBECONFIG,
            or the pod''s service account.'
          maxLength: 500
        context:
          type: string
          description: 'Blank: the file''s current context.'
          maxLength: 200
        domain:
          type: string
          minLength: 1
          description: The cluster's DNS domain.
          maxLength: 100
        allow_metadata:
          type: boolean
          title: Pods may reach the cloud's metadata address
          description: For workload identity. Unless the cloud hides them, pods get
            the node's credentials too.
        helper_image:
          type: string
          description: 'A busybox that unpacks code and reaches volumes. Blank: JOBSVC_HELPER_IMAGE.'
          maxLength: 500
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
        open_taints:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Keys of the taints that jobs may tolerate where their tenant's
            policy says @cluster.
        default_backoff_limit:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: For jobs that set none.
        max_disruptions:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: New attempts that a job gets after evictions, preemptions and
            faulty nodes.
        start_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a start that cannot heal, such as a missing image,
            is kept trying.
        finish_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long the other pods may run on once a job has succeeded.
        leftover_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a finished job's pods stay, when it sets no TTL.
        spill_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a job waits for nodes here, if it may run on another
            cluster too.
        capacity:
          type: object
          additionalProperties: {}
          description: In place of what its nodes have.
        concurrency:
          type: integer
          maximum: 32767
          minimum: 1
          description: Worker processes that may launch and stop jobs here at the
            same time.
        requests_per_second:
          type: integer
          maximum: 2147483647
          minimum: 10
          description: What those processes may ask of the API server together. Polls
            and logs come on top.
        log_reads_per_second:
          type: integer
          maximum: 32767
          minimum: 1
          description: How many logs may be copied each second. A copy takes two requests
            to the API server.
    ConditionEnum:
      enum:
      - succeeded
      - failed
      - ended
      type: string
      description: |-
        * `succeeded` - succeeded
        * `failed` - failed
        * `ended` - ended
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
    Curve:
      type: object
      properties:
        number:
          type: integer
        name:
          type: string
        points:
          type: array
          items:
            type: array
            items:
              oneOf:
              - type: number
              - enum:
                - NaN
                - Infinity
                - -Infinity
          description: Pairs.
      required:
      - name
      - number
      - points
    Curves:
      type: object
      properties:
        metric:
          type: string
        along:
          type: string
          description: 'What the first of each pair is: a `step`, or the value''s
            `number`.'
        limit:
          type: number
          format: double
          nullable: true
          description: Larger values would flatten the other curves.
        results:
          type: array
          items:
            $ref: '#/components/schemas/Curve'
      required:
      - along
      - limit
      - metric
      - results
    DecisionRequest:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
    DeclaredPlacement:
      type: object
      properties:
        quota:
          type: object
          additionalProperties: {}
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        namespace:
          type: string
          description: An existing one; otherwise one is created.
        cluster:
          type: string
      required:
      - cluster
    DeclaredPlacementRequest:
      type: object
      properties:
        quota:
          type: object
          additionalProperties: {}
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        namespace:
          type: string
          minLength: 1
          description: An existing one; otherwise one is created.
        cluster:
          type: string
          minLength: 1
      required:
      - cluster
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
    DrainRequest:
      type: object
      properties:
        message:
          type: string
          default: ''
          description: Shown on each job that waits.
          maxLength: 500
        how:
          allOf:
          - $ref: '#/components/schemas/HowEnum'
          default: move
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
        metrics:
          type: object
          additionalProperties:
            oneOf:
            - type: number
            - enum:
              - NaN
              - Infinity
              - -Infinity
          description: The latest value of each.
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        cluster:
          type: string
          nullable: true
          description: Null until admitted.
        preemptible:
          type: boolean
        borrowed:
          type: boolean
          description: It runs beyond its tenant's quota.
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
        estimated_start_at:
          type: string
          format: date-time
          nullable: true
          description: Null if there is no basis.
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
      - borrowed
      - changes
      - cluster
      - estimated_start_at
      - failure
      - id
      - kind
      - labels
      - manifest
      - message
      - metrics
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
    Effect:
      type: object
      properties:
        action:
          type: string
          description: As in the audit record, or `job.keep` for one that runs on.
        tenant:
          type: string
          nullable: true
        subject:
          type: string
        description:
          type: string
          description: In words.
      required:
      - action
      - description
      - subject
      - tenant
    EffectList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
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
    EventsEnum:
      enum:
      - started
      - succeeded
      - failed
      - cancelled
      - warning
      - approval
      type: string
      description: |-
        * `started` - started
        * `succeeded` - succeeded
        * `failed` - failed
        * `cancelled` - cancelled
        * `warning` - warning
        * `approval` - approval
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
    Figure:
      type: object
      description: Null is not known.
      properties:
        now:
          type: number
          format: double
          nullable: true
        mean:
          type: number
          format: double
          nullable: true
        peak:
          type: number
          format: double
          nullable: true
        requested:
          type: number
          format: double
          nullable: true
          description: Of GPU memory, what the GPUs have.
      required:
      - mean
      - now
      - peak
      - requested
    File:
      type: object
      properties:
        name:
          type: string
        type:
          type: string
          description: folder, file, link or other.
        size:
          type: integer
        modified_at:
          type: string
          format: date-time
      required:
      - modified_at
      - name
      - size
      - type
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
    Folder:
      type: object
      properties:
        type:
          type: string
          description: folder, or file, which is then its own one result.
        results:
          type: array
          items:
            $ref: '#/components/schemas/File'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
      - type
    GangSchedulerEnum:
      enum:
      - none
      - volcano
      - yunikorn
      - coscheduling
      - kueue
      - kai
      type: string
      description: |-
        * `none` - The default scheduler
        * `volcano` - Volcano
        * `yunikorn` - YuniKorn
        * `coscheduling` - Coscheduling
        * `kueue` - Kueue
        * `kai` - KAI
    GoalEnum:
      enum:
      - minimize
      - maximize
      type: string
      description: |-
        * `minimize` - Minimize
        * `maximize` - Maximize
    HowEnum:
      enum:
      - move
      - suspend
      type: string
      description: |-
        * `move` - move
        * `suspend` - suspend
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
    IssuedNotification:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        channel:
          $ref: '#/components/schemas/ChannelEnum'
        target:
          type: string
        events:
          type: array
          items:
            type: string
            maxLength: 20
        created_at:
          type: string
          format: date-time
        secret:
          type: string
          readOnly: true
      required:
      - id
      - secret
      - target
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
        metrics:
          type: object
          additionalProperties:
            oneOf:
            - type: number
            - enum:
              - NaN
              - Infinity
              - -Infinity
          description: The latest value of each.
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        cluster:
          type: string
          nullable: true
          description: Null until admitted.
        preemptible:
          type: boolean
        borrowed:
          type: boolean
          description: It runs beyond its tenant's quota.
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
        estimated_start_at:
          type: string
          format: date-time
          nullable: true
          description: Null if there is no basis.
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
      - borrowed
      - changes
      - cluster
      - estimated_start_at
      - failure
      - id
      - kind
      - labels
      - manifest
      - message
      - metrics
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
        metrics:
          type: object
          additionalProperties:
            oneOf:
            - type: number
            - enum:
              - NaN
              - Infinity
              - -Infinity
          description: The latest value of each.
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        cluster:
          type: string
          nullable: true
          description: Null until admitted.
        preemptible:
          type: boolean
        borrowed:
          type: boolean
          description: It runs beyond its tenant's quota.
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
      - borrowed
      - cluster
      - id
      - kind
      - labels
      - message
      - metrics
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
    JobUse:
      type: object
      properties:
        gpus:
          type: integer
        cpu_cores:
          $ref: '#/components/schemas/Figure'
        memory_bytes:
          $ref: '#/components/schemas/Figure'
        gpu_percent:
          $ref: '#/components/schemas/Figure'
        gpu_memory_bytes:
          $ref: '#/components/schemas/Figure'
        id:
          type: string
          format: uuid
        name:
          type: string
        owner:
          type: string
        reason:
          type: string
      required:
      - cpu_cores
      - gpu_memory_bytes
      - gpu_percent
      - gpus
      - id
      - memory_bytes
      - name
      - owner
      - reason
    JobUseList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/JobUse'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Link:
      type: object
      properties:
        id:
          type: string
          format: uuid
        type:
          type: string
          description: '`job` or `sweep`.'
        name:
          type: string
        state:
          $ref: '#/components/schemas/State'
        condition:
          allOf:
          - $ref: '#/components/schemas/ConditionEnum'
          description: |-
            How the earlier of the two must end.

            * `succeeded` - succeeded
            * `failed` - failed
            * `ended` - ended
      required:
      - condition
      - id
      - name
      - state
      - type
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
    NewNotificationRequest:
      type: object
      properties:
        channel:
          $ref: '#/components/schemas/ChannelEnum'
        target:
          type: string
          minLength: 1
          default: ''
          description: A URL or an email address, by default your account's.
          maxLength: 2000
        events:
          type: array
          items:
            $ref: '#/components/schemas/EventsEnum'
          description: By default, all but `started`.
      required:
      - channel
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
    NewScheduleRequest:
      type: object
      description: A CronJob, with any ConfigMaps that it refers to, may be sent instead.
      properties:
        name:
          type: string
          minLength: 1
        cron:
          type: string
          minLength: 1
          description: Five fields, or a word such as `@daily`.
        time_zone:
          type: string
          minLength: 1
          default: UTC
        concurrency_policy:
          type: string
          minLength: 1
          default: allow
          description: '`allow`, `forbid` or `replace`.'
        starting_deadline_seconds:
          type: integer
          minimum: 0
        paused:
          type: boolean
          default: false
        job:
          description: A manifest or a short form, a list of them, or a file's text.
      required:
      - cron
      - job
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
    NewSweepRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          description: The job's name by default.
          maxLength: 63
        job:
          description: A manifest or a short form; a list of it and its ConfigMaps;
            or the text of such a file.
        parameters:
          nullable: true
          description: 'A grid, as in `{"LR": [0.1, 0.01]}`.'
        points:
          nullable: true
          description: 'Or a list, as in `[{"LR": 0.1}]`, or the text of a CSV file.'
        indexes:
          nullable: true
          description: Or ranges, as in `0-99` or `1,5,10-20:2`.
        max_parallel:
          type: integer
          maximum: 1000
          minimum: 1
          nullable: true
          default: 10
        metric:
          allOf:
          - $ref: '#/components/schemas/ObjectiveRequest'
          nullable: true
          description: What makes a trial the best.
      required:
      - job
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
        borrow_up_to:
          type: object
          additionalProperties: {}
          nullable: true
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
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
    NewVolumeRequest:
      type: object
      properties:
        size:
          type: string
          minLength: 1
          description: Such as 10Gi.
          maxLength: 100
        name:
          type: string
          minLength: 1
          maxLength: 253
        storage_class:
          type: string
          default: ''
          description: The cluster's default one by default.
          maxLength: 253
        access_mode:
          allOf:
          - $ref: '#/components/schemas/AccessModeEnum'
          default: ''
          description: |-
            By default, what suits the storage class.

            * `ReadWriteOnce` - ReadWriteOnce
            * `ReadWriteMany` - ReadWriteMany
            * `ReadWriteOncePod` - ReadWriteOncePod
        cluster:
          type: string
          default: ''
          description: The tenant's first by default.
      required:
      - name
      - size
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
    Node:
      type: object
      properties:
        name:
          type: string
          maxLength: 253
        cluster:
          type: string
        status:
          type: string
          description: One of set_aside, suspect, watched.
        jobs:
          type: integer
          description: How many have evidence against it that counts.
        tenants:
          type: integer
          description: How many those jobs belong to.
        last_fault_at:
          type: string
          format: date-time
          nullable: true
        set_aside_at:
          type: string
          format: date-time
          nullable: true
        set_aside_by:
          type: string
          maxLength: 200
        note:
          type: string
          maxLength: 500
      required:
      - cluster
      - jobs
      - last_fault_at
      - name
      - status
      - tenants
    NodeDetail:
      type: object
      properties:
        name:
          type: string
          maxLength: 253
        cluster:
          type: string
        status:
          type: string
          description: One of set_aside, suspect, watched.
        jobs:
          type: integer
          description: How many have evidence against it that counts.
        tenants:
          type: integer
          description: How many those jobs belong to.
        last_fault_at:
          type: string
          format: date-time
          nullable: true
        set_aside_at:
          type: string
          format: date-time
          nullable: true
        set_aside_by:
          type: string
          maxLength: 200
        note:
          type: string
          maxLength: 500
        faults:
          type: array
          items:
            $ref: '#/components/schemas/NodeFault'
          readOnly: true
          description: The latest 100, the latest first.
      required:
      - cluster
      - faults
      - jobs
      - last_fault_at
      - name
      - status
      - tenants
    NodeFault:
      type: object
      properties:
        at:
          type: string
          format: date-time
        tenant:
          type: string
        job_id:
          type: string
          format: uuid
        job_name:
          type: string
          maxLength: 253
        attempt:
          type: integer
          maximum: 2147483647
          minimum: 0
        pod:
          type: string
          maxLength: 253
        reason:
          type: string
          maxLength: 50
        source:
          type: string
          description: '`cluster`, or `log` for a job''s own text.'
        detail:
          type: string
        doubt:
          type: string
          description: Why it does not count, if it does not.
      required:
      - attempt
      - doubt
      - job_id
      - job_name
      - pod
      - reason
      - source
      - tenant
    NodeList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Node'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Notification:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        channel:
          $ref: '#/components/schemas/ChannelEnum'
        target:
          type: string
        events:
          type: array
          items:
            type: string
            maxLength: 20
        created_at:
          type: string
          format: date-time
      required:
      - id
      - target
    NotificationList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Notification'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Objective:
      type: object
      properties:
        name:
          type: string
        goal:
          $ref: '#/components/schemas/GoalEnum'
      required:
      - goal
      - name
    ObjectiveRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
        goal:
          $ref: '#/components/schemas/GoalEnum'
      required:
      - goal
      - name
    OffboardRequest:
      type: object
      properties:
        cancel_running:
          type: boolean
          default: false
          description: Otherwise those jobs run on.
    Outcome:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/JobSummary'
          description: The jobs that were changed.
        next:
          type: string
          format: uri
          nullable: true
        refused:
          type: array
          items:
            $ref: '#/components/schemas/Refused'
      required:
      - next
      - refused
      - results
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
    PatchedClusterSettingsRequest:
      type: object
      properties:
        prometheus_url:
          title: Prometheus
          description: 'Its address. Blank: JOBSVC_PROMETHEUS_URL, if the cluster
            names no kubeconfig or context.'
          oneOf:
          - type: string
            pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
            maxLength: 500
          - type: string
            maxLength: 0
        prometheus_token_file:
          type: string
          description: A file on the service's hosts that holds a bearer token, if
            it needs one.
          maxLength: 500
        prometheus_labels:
          description: If it holds several clusters, the labels of this one, such
            as cluster="east".
          oneOf:
          - type: string
            pattern: ^[a-zA-Z_][a-zA-Z0-9_]* *= *"[^"\\\n]*"( *, *[a-zA-Z_][a-zA-Z0-9_]*
              *= *"[^"\\\n]*")*$
            maxLength: 500
          - type: string
            maxLength: 0
        prices:
          description: 'For an hour of a device, a core or a GiB of memory: {"nvidia.com/gpu":
            2.5, "cpu": 0.03}.'
        name:
          type: string
          minLength: 1
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        is_default:
          type: boolean
          description: New tenants go here unless told otherwise.
        kubeconfig:
          type: string
          description: 'A file''s path on the service''s hosts. Blank: $KUBECONFIG,
            or the pod''s service account.'
          maxLength: 500
        context:
          type: string
          description: 'Blank: the file''s current context.'
          maxLength: 200
        domain:
          type: string
          minLength: 1
          description: The cluster's DNS domain.
          maxLength: 100
        allow_metadata:
          type: boolean
          title: Pods may reach the cloud's metadata address
          description: For workload identity. Unless the cloud hides them, pods get
            the node's credentials too.
        helper_image:
          type: string
          description: 'A busybox that unpacks code and reaches volumes. Blank: JOBSVC_HELPER_IMAGE.'
          maxLength: 500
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
        open_taints:
          type: array
          items:
            type: string
            minLength: 1
            pattern: ^(\*|[\w.:#/@-]+)$
            maxLength: 253
          description: Keys of the taints that jobs may tolerate where their tenant's
            policy says @cluster.
        default_backoff_limit:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: For jobs that set none.
        max_disruptions:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: New attempts that a job gets after evictions, preemptions and
            faulty nodes.
        start_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a start that cannot heal, such as a missing image,
            is kept trying.
        finish_grace_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long the other pods may run on once a job has succeeded.
        leftover_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a finished job's pods stay, when it sets no TTL.
        spill_seconds:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How long a job waits for nodes here, if it may run on another
            cluster too.
        capacity:
          type: object
          additionalProperties: {}
          description: In place of what its nodes have.
        concurrency:
          type: integer
          maximum: 32767
          minimum: 1
          description: Worker processes that may launch and stop jobs here at the
            same time.
        requests_per_second:
          type: integer
          maximum: 2147483647
          minimum: 10
          description: What those processes may ask of the API server together. Polls
            and logs come on top.
        log_reads_per_second:
          type: integer
          maximum: 32767
          minimum: 1
          description: How many logs may be copied each second. A copy takes two requests
            to the API server.
    PatchedJobChangeRequest:
      type: object
      properties:
        priority:
          type: integer
          description: Among the tenant's waiting jobs, a higher one starts first.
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
        allow_exec:
          type: boolean
          title: Allow reaching into running jobs
          description: Commands, forwarded ports, and copies of files that are not
            on a volume.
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
        stall_timeout:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The seconds of silence that end an attempt, for a job that
            sets none. Blank: never.'
        idle_gpu_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          description: A job whose GPUs are all idle for so long is flagged, and its
            owner is told.
        max_idle_gpu_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'A job whose GPUs are all idle for so long is stopped. Blank:
            never.'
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
    PatchedSecretValuesRequest:
      type: object
      properties:
        data:
          type: object
          additionalProperties:
            type: string
        binary_data:
          type: object
          additionalProperties:
            type: string
          description: Values in base64.
        shared:
          type: boolean
          description: Whether every member's jobs may use it.
    PatchedSweepChangeRequest:
      type: object
      properties:
        max_parallel:
          type: integer
          maximum: 1000
          minimum: 1
    PatchedTenantChangeRequest:
      type: object
      properties:
        quota:
          type: object
          additionalProperties: {}
          description: 'Replaces the whole quota. Limits by resource, and on active
            jobs: {"cpu": "8", "nvidia.com/gpu": "4", "jobs": 10}.'
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        namespace:
          type: string
          description: 'Corrects one that could never be set up. Blank: one is created.'
    PatchedUserChangeRequest:
      type: object
      properties:
        email:
          type: string
        active:
          type: boolean
        platform_admin:
          type: boolean
        password:
          type: string
          nullable: true
          minLength: 1
          maxLength: 1000
    PatchedVolumeSizeRequest:
      type: object
      properties:
        size:
          type: string
          minLength: 1
          description: Such as 10Gi.
          maxLength: 100
    PauseRequest:
      type: object
      properties:
        message:
          type: string
          default: ''
          description: Shown on each job that waits.
          maxLength: 500
    Pipeline:
      type: object
      properties:
        before:
          type: array
          items:
            $ref: '#/components/schemas/Link'
        after:
          type: array
          items:
            $ref: '#/components/schemas/Link'
          description: The newest 100.
      required:
      - after
      - before
    Placement:
      type: object
      properties:
        cluster:
          type: string
        namespace:
          oneOf:
          - type: string
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
            maxLength: 63
          - type: string
            maxLength: 0
        quota:
          type: object
          additionalProperties: {}
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        ready:
          type: boolean
          description: Its namespace is set up.
        last_error:
          type: string
      required:
      - borrow_up_to
      - cluster
      - quota
      - ready
    PlacementChangeRequest:
      type: object
      properties:
        quota:
          type: object
          additionalProperties: {}
          description: 'Limits by resource, and on active jobs: {"cpu": "8", "nvidia.com/gpu":
            "4", "jobs": 10}.'
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        namespace:
          type: string
          minLength: 1
          description: An existing one; otherwise one is created.
    PlacementList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Placement'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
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
        wrote_at:
          type: string
          format: date-time
          nullable: true
          readOnly: true
          description: Of its last line that has been copied, if any.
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
      - wrote_at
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
    PodUse:
      type: object
      properties:
        gpus:
          type: integer
        cpu_cores:
          $ref: '#/components/schemas/Figure'
        memory_bytes:
          $ref: '#/components/schemas/Figure'
        gpu_percent:
          $ref: '#/components/schemas/Figure'
        gpu_memory_bytes:
          $ref: '#/components/schemas/Figure'
        name:
          type: string
        role:
          type: string
      required:
      - cpu_cores
      - gpu_memory_bytes
      - gpu_percent
      - gpus
      - memory_bytes
      - name
      - role
    Point:
      type: object
      properties:
        number:
          type: integer
          description: Among all the values of the metric, from 1.
        step:
          type: integer
          nullable: true
          description: If the same line had one.
        at:
          type: string
          format: date-time
        value:
          oneOf:
          - type: number
          - enum:
            - NaN
            - Infinity
            - -Infinity
      required:
      - at
      - number
      - step
      - value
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
        allow_exec:
          type: boolean
          title: Allow reaching into running jobs
          description: Commands, forwarded ports, and copies of files that are not
            on a volume.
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
        stall_timeout:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The seconds of silence that end an attempt, for a job that
            sets none. Blank: never.'
        idle_gpu_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          description: A job whose GPUs are all idle for so long is flagged, and its
            owner is told.
        max_idle_gpu_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'A job whose GPUs are all idle for so long is stopped. Blank:
            never.'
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
    PolicyRequest:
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
        allow_exec:
          type: boolean
          title: Allow reaching into running jobs
          description: Commands, forwarded ports, and copies of files that are not
            on a volume.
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
        stall_timeout:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'The seconds of silence that end an attempt, for a job that
            sets none. Blank: never.'
        idle_gpu_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          description: A job whose GPUs are all idle for so long is flagged, and its
            owner is told.
        max_idle_gpu_seconds:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: 'A job whose GPUs are all idle for so long is stopped. Blank:
            never.'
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
    QueuedJob:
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
        metrics:
          type: object
          additionalProperties:
            oneOf:
            - type: number
            - enum:
              - NaN
              - Infinity
              - -Infinity
          description: The latest value of each.
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        depends_on:
          type: array
          items:
            type: string
            format: uuid
        cluster:
          type: string
          nullable: true
          description: Null until admitted.
        preemptible:
          type: boolean
        borrowed:
          type: boolean
          description: It runs beyond its tenant's quota.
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
        estimated_start_at:
          type: string
          format: date-time
          nullable: true
          description: Null if there is no basis.
      required:
      - backend
      - borrowed
      - cluster
      - estimated_start_at
      - id
      - kind
      - labels
      - message
      - metrics
      - name
      - namespace
      - owner
      - queue_position
      - reason
      - resources
      - state
      - tenant
    QueuedJobList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/QueuedJob'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Refused:
      type: object
      properties:
        id:
          type: string
          format: uuid
        name:
          type: string
        code:
          type: string
        message:
          type: string
      required:
      - code
      - id
      - message
      - name
    ResubmissionRequest:
      type: object
      properties:
        changes:
          type: object
          additionalProperties: {}
          description: Fields of the job's form. A mapping is merged, and null removes
            a field or a key.
        config_maps:
          type: array
          items:
            type: object
            additionalProperties: {}
          description: To add, or to replace those of their names.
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
    RunJob:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 253
        state:
          $ref: '#/components/schemas/State'
        message:
          type: string
      required:
      - id
      - message
      - name
      - state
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
    RunOutcome:
      enum:
      - submitted
      - skipped
      - missed
      - refused
      type: string
      description: |-
        * `submitted` - Submitted
        * `skipped` - Skipped
        * `missed` - Missed
        * `refused` - Refused
    Schedule:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 63
        owner:
          type: string
          maxLength: 200
        state:
          $ref: '#/components/schemas/ScheduleState'
        message:
          type: string
        cron:
          type: string
          maxLength: 200
        time_zone:
          type: string
          maxLength: 64
        description:
          type: string
          description: When it runs, in words.
        concurrency_policy:
          type: string
          maxLength: 10
        starting_deadline_seconds:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
        next_run_at:
          type: string
          format: date-time
          nullable: true
        last_run:
          allOf:
          - $ref: '#/components/schemas/ScheduleRun'
          nullable: true
        created_at:
          type: string
          format: date-time
        submitted:
          type: string
          description: The jobs of a run, as text.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
      required:
      - concurrency_policy
      - cron
      - description
      - id
      - last_run
      - name
      - owner
      - submitted
      - time_zone
      - warnings
    ScheduleRun:
      type: object
      properties:
        number:
          type: integer
          maximum: 2147483647
          minimum: 0
        due_at:
          type: string
          format: date-time
          nullable: true
        created_at:
          type: string
          format: date-time
        actor:
          type: string
          maxLength: 200
        outcome:
          $ref: '#/components/schemas/RunOutcome'
        message:
          type: string
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/RunJob'
      required:
      - jobs
      - number
      - outcome
    ScheduleRunList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/ScheduleRun'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    ScheduleState:
      enum:
      - active
      - paused
      - stopped
      type: string
      description: |-
        * `active` - Active
        * `paused` - Paused
        * `stopped` - Stopped
    ScheduleSummary:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 63
        owner:
          type: string
          maxLength: 200
        state:
          $ref: '#/components/schemas/ScheduleState'
        message:
          type: string
        cron:
          type: string
          maxLength: 200
        time_zone:
          type: string
          maxLength: 64
        description:
          type: string
          description: When it runs, in words.
        concurrency_policy:
          type: string
          maxLength: 10
        starting_deadline_seconds:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
        next_run_at:
          type: string
          format: date-time
          nullable: true
        last_run:
          allOf:
          - $ref: '#/components/schemas/ScheduleRun'
          nullable: true
        created_at:
          type: string
          format: date-time
      required:
      - concurrency_policy
      - cron
      - description
      - id
      - last_run
      - name
      - owner
      - time_zone
    ScheduleSummaryList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/ScheduleSummary'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Secret:
      type: object
      properties:
        name:
          type: string
          maxLength: 253
        keys:
          type: array
          items:
            type: string
            maxLength: 253
        shared:
          type: boolean
        owner:
          type: string
        updated_at:
          type: string
          format: date-time
      required:
      - keys
      - name
      - owner
    SecretList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Secret'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    SecretValuesRequest:
      type: object
      properties:
        data:
          type: object
          additionalProperties:
            type: string
        binary_data:
          type: object
          additionalProperties:
            type: string
          description: Values in base64.
        shared:
          type: boolean
          description: Whether every member's jobs may use it.
    Series:
      type: object
      properties:
        name:
          type: string
        count:
          type: integer
          description: How many values were printed.
        last:
          oneOf:
          - type: number
          - enum:
            - NaN
            - Infinity
            - -Infinity
          nullable: true
        points:
          type: array
          items:
            $ref: '#/components/schemas/Point'
          readOnly: true
          description: An even sample of at most 500.
      required:
      - count
      - last
      - name
      - points
    SeriesList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Series'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    SetAsideRequest:
      type: object
      properties:
        note:
          type: string
          default: ''
          description: For other admins.
          maxLength: 500
    SettingChange:
      type: object
      properties:
        field:
          type: string
        before:
          nullable: true
        after:
          nullable: true
      required:
      - after
      - before
      - field
    SettingChangeList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/SettingChange'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Snapshot:
      type: object
      properties:
        id:
          type: string
          description: The archive's SHA-256.
        size:
          type: integer
          maximum: 2147483647
          minimum: 0
        files:
          type: integer
          maximum: 2147483647
          minimum: 0
        uploaded_by:
          type: string
          maxLength: 200
        created_at:
          type: string
          format: date-time
      required:
      - files
      - id
      - size
      - uploaded_by
    SnapshotPage:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Snapshot'
        next:
          type: string
          format: uri
          nullable: true
        max_bytes:
          type: integer
          description: The largest archive that is taken.
      required:
      - max_bytes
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
    StoredSnapshot:
      type: object
      properties:
        id:
          type: string
          description: The archive's SHA-256.
        size:
          type: integer
          maximum: 2147483647
          minimum: 0
        files:
          type: integer
          maximum: 2147483647
          minimum: 0
        uploaded_by:
          type: string
          maxLength: 200
        created_at:
          type: string
          format: date-time
        stored:
          type: boolean
          readOnly: true
          description: False if its file was lost; send it again then.
      required:
      - files
      - id
      - size
      - stored
      - uploaded_by
    Sweep:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 63
        kind:
          type: string
          maxLength: 50
        tenant:
          type: string
        owner:
          type: string
          maxLength: 200
        state:
          $ref: '#/components/schemas/State'
        message:
          type: string
        size:
          type: integer
          maximum: 2147483647
          minimum: 0
        max_parallel:
          type: integer
          maximum: 2147483647
          minimum: 0
        parameter_names:
          type: array
          items:
            type: string
        metric_names:
          type: array
          items:
            type: string
        metric:
          allOf:
          - $ref: '#/components/schemas/Objective'
          nullable: true
          readOnly: true
        counts:
          type: object
          additionalProperties:
            type: integer
          readOnly: true
          description: Trials by state. A `pending` one has no job yet.
        best:
          allOf:
          - $ref: '#/components/schemas/Best'
          nullable: true
          readOnly: true
          description: So far, of the trials that have succeeded.
        resources:
          type: object
          additionalProperties:
            type: string
          description: Of one trial.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        created_at:
          type: string
          format: date-time
        finished_at:
          type: string
          format: date-time
          nullable: true
      required:
      - best
      - counts
      - id
      - kind
      - max_parallel
      - message
      - metric
      - metric_names
      - name
      - owner
      - parameter_names
      - resources
      - size
      - state
      - tenant
      - warnings
    SweepList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Sweep'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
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
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        created_at:
          type: string
          format: date-time
          readOnly: true
        archived_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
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
      - archived_at
      - borrow_up_to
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
    TenantSettings:
      type: object
      properties:
        name:
          type: string
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/DeclaredPlacement'
          maxItems: 100
        members:
          type: object
          additionalProperties:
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
          description: All of them, with their roles.
        approval_rules:
          type: array
          items:
            $ref: '#/components/schemas/ApprovalRule'
          maxItems: 100
        policy:
          $ref: '#/components/schemas/Policy'
      required:
      - name
    TenantSettingsRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/DeclaredPlacementRequest'
          maxItems: 100
        members:
          type: object
          additionalProperties:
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
          description: All of them, with their roles.
        approval_rules:
          type: array
          items:
            $ref: '#/components/schemas/ApprovalRuleRequest'
          maxItems: 100
        policy:
          $ref: '#/components/schemas/PolicyRequest'
      required:
      - name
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
        borrow_up_to:
          type: object
          additionalProperties: {}
          description: 'The most that it may hold with what preemptible jobs borrow:
            {"nvidia.com/gpu": "8"}.'
        created_at:
          type: string
          format: date-time
          readOnly: true
        archived_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
      required:
      - archived_at
      - borrow_up_to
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
    Trial:
      type: object
      properties:
        number:
          type: integer
        name:
          type: string
        job:
          type: string
          format: uuid
          nullable: true
        state:
          type: string
          description: '`pending`, or a job''s state.'
        message:
          type: string
        parameters:
          type: object
          additionalProperties: {}
        metrics:
          type: object
          additionalProperties:
            oneOf:
            - type: number
            - enum:
              - NaN
              - Infinity
              - -Infinity
          description: The latest value of each.
      required:
      - job
      - message
      - metrics
      - name
      - number
      - parameters
      - state
    TrialList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Trial'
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
        month:
          type: string
          description: Such as 2026-01.
        day:
          type: string
          format: date
        tenant:
          type: string
        cluster:
          type: string
          nullable: true
          description: Null if the cluster has been deleted.
        user:
          type: string
        kind:
          type: string
        job:
          type: string
          description: Its name.
        job_id:
          type: string
          format: uuid
        accelerator:
          type: string
          description: Empty for pods that have none.
        outcome:
          $ref: '#/components/schemas/UsageRowOutcomeEnum'
        label:
          type: string
          nullable: true
        gpu_hours:
          type: number
          format: double
        cpu_hours:
          type: number
          format: double
        memory_gib_hours:
          type: number
          format: double
        cost:
          type: number
          format: double
          description: Once a cluster has prices.
      required:
      - cpu_hours
      - gpu_hours
      - memory_gib_hours
    UsageRowOutcomeEnum:
      enum:
      - completed
      - running
      - stopped
      - failed
      - disrupted
      - stalled
      - idle
      - unknown
      type: string
      description: |-
        * `completed` - Completed
        * `running` - Still running
        * `stopped` - Cancelled or suspended
        * `failed` - Failed
        * `disrupted` - Lost to disruption
        * `stalled` - Stalled
        * `idle` - Idle
        * `unknown` - Unknown
    UseAdvice:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
      required:
      - code
      - message
    UseSample:
      type: object
      description: 'All pods together since the sample before: the mean of CPU and
        GPU, and the peak of memory.'
      properties:
        at:
          type: string
          format: date-time
        cpu_cores:
          type: number
          format: double
          nullable: true
        memory_bytes:
          type: number
          format: double
          nullable: true
        gpu_percent:
          type: number
          format: double
          nullable: true
        gpu_memory_bytes:
          type: number
          format: double
          nullable: true
      required:
      - at
      - cpu_cores
      - gpu_memory_bytes
      - gpu_percent
      - memory_bytes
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
    UserDetail:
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
        active:
          type: boolean
        platform_admin:
          type: boolean
        tenants:
          type: object
          additionalProperties:
            type: string
          readOnly: true
          description: Their role in each.
        last_login:
          type: string
          format: date-time
          nullable: true
      required:
      - active
      - platform_admin
      - tenants
      - username
    UserDetailList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/UserDetail'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Utilisation:
      type: object
      properties:
        attempt:
          type: integer
          nullable: true
        ended:
          type: boolean
          description: The attempt is over, so only means and peaks are left.
        measured_at:
          type: string
          format: date-time
          nullable: true
        note:
          type: string
          description: Why figures are missing, or empty.
        pods:
          type: array
          items:
            $ref: '#/components/schemas/PodUse'
        advice:
          type: array
          items:
            $ref: '#/components/schemas/UseAdvice'
        history:
          type: array
          items:
            $ref: '#/components/schemas/UseSample'
      required:
      - advice
      - attempt
      - ended
      - history
      - measured_at
      - note
      - pods
    Volume:
      type: object
      description: A PersistentVolumeClaim in the tenant's namespace.
      properties:
        name:
          type: string
          maxLength: 253
        size:
          type: string
        capacity:
          type: string
          description: What it has now.
        status:
          type: string
          maxLength: 20
        message:
          type: string
        storage_class:
          type: string
          maxLength: 253
        access_modes:
          type: array
          items:
            type: string
        cluster:
          type: string
        made_by:
          type: string
          maxLength: 200
        created_at:
          type: string
          format: date-time
        used_by:
          type: array
          items:
            $ref: '#/components/schemas/VolumeUser'
          readOnly: true
          description: The first 20 unfinished jobs that mount it.
        used_by_count:
          type: integer
          readOnly: true
      required:
      - access_modes
      - capacity
      - cluster
      - name
      - size
      - used_by
      - used_by_count
    VolumeList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Volume'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    VolumeUser:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        name:
          type: string
          maxLength: 253
        state:
          $ref: '#/components/schemas/State'
        owner:
          type: string
          maxLength: 200
      required:
      - id
      - name
      - owner
      - state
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
