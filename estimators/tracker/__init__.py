"""Our own estimator."""
