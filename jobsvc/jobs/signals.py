"""How the parts above `jobs` hear of it, as it knows none of them by name."""

from django.dispatch import Signal

# With `access` and `reviews`, once all the jobs of a request are judged, also in a dry run. A receiver may
# add to a review's errors and to its job's warnings. With `resuming`, the job is stored and may be another's.
jobs_reviewed = Signal()
# With `access` and `brought`, a `Brought` for each job of a request, inside the transaction that accepts it.
objects_brought = Signal()
# With `jobs`, all of one tenant, inside the transaction that stores them.
jobs_created = Signal()
# With `jobs`, all of one tenant, which have a new state or reason, and `moved`, those with a new state. It is
# sent inside the transaction of the change, so a receiver must be quick and may not call a cluster.
jobs_changed = Signal()
# With `placement`, when its quota in use is added up. A receiver returns the `Amounts` that it holds there.
quota_counted = Signal()
