"""The fault run behind `make chaos`. docs/reliability.md says what it does and what it checks."""
