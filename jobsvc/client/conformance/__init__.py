"""Small real jobs that show whether a cluster works with the service. docs/conformance.md is the manual."""
