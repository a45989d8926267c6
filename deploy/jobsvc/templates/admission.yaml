{{- $name := include "jobsvc.name" . }}
{{- $policy := print $name "." .Release.Namespace -}}
# RBAC cannot say "only the namespaces that it made". This does, and it judges no other account.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], resources: [namespaces], operations: [CREATE, UPDATE]}
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], resources: [rolebindings], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: the-service
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
    - name: isBinding
      expression: request.resource.resource == "rolebindings"
    # As it was before the request, so that no request can make a namespace pass for a tenant's.
    - name: place
      expression: >-
        variables.isBinding ? dyn(namespaceObject.metadata) : (oldObject != null ? oldObject.metadata : object.metadata)
    # Tells apart the namespaces of installations that share the cluster. The first to write it keeps it.
    - name: holder
      expression: >-
        has(variables.place.annotations) && "jobsvc/account" in variables.place.annotations
        ? variables.place.annotations["jobsvc/account"] : ""
  validations:
    - reason: Forbidden
      message: the service may act only on namespaces that it made for its tenants
      expression: >-
        variables.place.name.startsWith("jobsvc-") && variables.place.name != "{{ .Release.Namespace }}"
        && has(variables.place.labels)
        && ["jobsvc/installation", "jobsvc/tenant"].all(key, key in variables.place.labels)
        && (variables.holder == request.userInfo.username || (variables.holder == "" && !variables.isBinding))
    - reason: Forbidden
      message: the service may bind only its own account, and only to its role for tenants
      expression: >-
        !variables.isBinding || (
          object.roleRef.kind == "ClusterRole" && object.roleRef.name == "{{ include "jobsvc.role" . }}:tenant"
          && has(object.subjects) && object.subjects.all(each,
            each.kind == "ServiceAccount" && each.name == "{{ $name }}"
            && has(each.namespace) && each.namespace == "{{ .Release.Namespace }}"))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
