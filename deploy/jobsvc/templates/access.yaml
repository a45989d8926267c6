{{- $name := include "jobsvc.name" . }}
{{- /* Cluster-wide names must tell apart two installations that share a cluster. */}}
{{- $role := print $name ":" .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
rules:
  # A namespace for each tenant, with its Pod Security label and its NetworkPolicy.
  - {apiGroups: [""], resources: [namespaces], verbs: [create, get, patch]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [default], verbs: [get]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, get]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [jobsvc.tenant], verbs: [patch]}

  # The object that stands for a job.
  - {apiGroups: [""], resources: [services], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [kubeflow.org, training.kubedl.io], resources: [mpijobs], verbs: [create, get, list, watch, delete]}
  # With OwnerReferencesPermissionEnforcement, as on OpenShift, these are needed to set blockOwnerDeletion.
  - {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs/finalizers], verbs: [update]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs/finalizers], verbs: [update]}
  - {apiGroups: [kubeflow.org, training.kubedl.io], resources: [mpijobs/finalizers], verbs: [update]}

  # Its pods. A patch stops one and keeps its log.
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}

  # What else it owns, and takes with it when it goes. If a name is taken, a get tells by whom.
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, get]}
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [create, get, list, delete]}

  # To judge the priority class that a job names.
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}

  # To say why it waits.
  - {apiGroups: [""], resources: [events, nodes, resourcequotas], verbs: [list]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
