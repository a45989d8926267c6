"""What jobs use of what they ask for, read from each cluster's Prometheus."""
