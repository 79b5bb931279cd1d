"""The receiver for anchors' sweeps, and the second paper's estimators."""

ESTIMATORS = {
    "peak": "estimators.acoustic.baselines:Peak",
    "gcc-phat": "estimators.acoustic.baselines:GccPhat",
}
