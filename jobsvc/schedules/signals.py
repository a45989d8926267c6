"""How the parts above `schedules` hear of it."""

from django.dispatch import Signal

# With `schedule`, `reason` and `message`, inside the transaction: it has stopped, or its runs have begun to
# be refused or missed. A second such run in a row sends nothing.
schedule_failed = Signal()
