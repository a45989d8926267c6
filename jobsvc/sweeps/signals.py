"""How the parts above `sweeps` hear of it."""

from django.dispatch import Signal

# With `sweep`, which is new or has a new state, inside the transaction of the change. Once it `is_finished`,
# its trials have all ended and their results are read. Rerunning failed trials lets it end a second time.
sweep_changed = Signal()
