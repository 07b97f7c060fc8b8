"""What a running installation tells its operator: metrics for Prometheus, and logs that hold no variable's value."""
