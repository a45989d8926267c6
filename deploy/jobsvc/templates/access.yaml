{{- $name := include "jobsvc.name" . }}
{{- $role := include "jobsvc.role" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# What it may do anywhere.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
rules:
  # A namespace for each tenant, and its own binding there. admission.yaml keeps it out of all others.
  - {apiGroups: [""], resources: [namespaces], verbs: [create, get, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: ["{{ $role }}:tenant"], verbs: [bind]}

  # The poll and the watch.
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, tfjobs, jaxjobs, xgboostjobs, paddlejobs], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org, training.kubedl.io], resources: [mpijobs], verbs: [list, watch]}

  # To judge a job, and to say why it waits.
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get]}
  - {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes, trainingruntimes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
# What it may do in a tenant's namespace. The service derives this name from that of its account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ $role }}:tenant"
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [default], verbs: [get]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, get, list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [jobsvc.tenant], verbs: [patch]}

  # The object that stands for a job. A patch spares the cluster a wide job's endpoints while it stops.
  - {apiGroups: [""], resources: [services], verbs: [create, get, patch, delete]}
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [create, get, delete]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, tfjobs, jaxjobs, xgboostjobs, paddlejobs], verbs: [create, get, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [create, get, delete]}
  - {apiGroups: [kubeflow.org, training.kubedl.io], resources: [mpijobs], verbs: [create, get, delete]}
  # With OwnerReferencesPermissionEnforcement, as on OpenShift, these are needed to set blockOwnerDeletion.
  - {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs/finalizers], verbs: [update]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs/finalizers, tfjobs/finalizers, jaxjobs/finalizers, xgboostjobs/finalizers, paddlejobs/finalizers], verbs: [update]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/finalizers], verbs: [update]}
  - {apiGroups: [kubeflow.org, training.kubedl.io], resources: [mpijobs/finalizers], verbs: [update]}

  # Its pods. A patch stops one and keeps its log, or takes off a finalizer.
  - {apiGroups: [""], resources: [pods], verbs: [create, get, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Copying files, commands and ports. A WebSocket needs get and, from Kubernetes 1.35, create as well.
  - {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [create, get]}

  # Volumes.
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get, list, patch, delete]}

  # What else it owns, and takes with it when it goes. If a name is taken, a get tells by whom.
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, get]}
  # A copy of code serves many jobs, so none owns it.
  - {apiGroups: [""], resources: [configmaps], verbs: [delete]}
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io, scheduling.run.ai], resources: [podgroups], verbs: [create, get, list, delete]}

  # To say why it waits.
  - {apiGroups: [""], resources: [events, resourcequotas], verbs: [list]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
{{- range .Values.tenantNamespaces }}
{{- if eq . $.Release.Namespace }}
{{- fail "Take the service's own namespace out of tenantNamespaces: a tenant there could read its Secrets." }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $role }}
  namespace: {{ quote . }}
  labels: {{- include "jobsvc.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $role }}:tenant"}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
