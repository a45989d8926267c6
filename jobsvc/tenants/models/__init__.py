from jobsvc.tenants.models.audit import AuditEntry
from jobsvc.tenants.models.clusters import Cluster, Installation
from jobsvc.tenants.models.people import Membership, Role, Token
from jobsvc.tenants.models.placements import Placement
from jobsvc.tenants.models.policy import POLICY_FIELDS
from jobsvc.tenants.models.tenants import WITH_PLACEMENTS, ApprovalRule, Tenant

__all__ = [
    "POLICY_FIELDS",
    "WITH_PLACEMENTS",
    "ApprovalRule",
    "AuditEntry",
    "Cluster",
    "Installation",
    "Membership",
    "Placement",
    "Role",
    "Tenant",
    "Token",
]
