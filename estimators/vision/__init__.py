"""The second paper's estimators that use cameras or steps."""

ESTIMATORS = {
    "gated": "estimators.vision.informed:Gated",
    "map": "estimators.vision.informed:Map",
    "mmse": "estimators.vision.informed:Mmse",
    "mapse": "estimators.vision.informed:Mapse",
    "vision": "estimators.vision.fixed_cameras:FixedCameras",
    "acoustic-pdr": "estimators.vision.dead_reckoning:AcousticPdr",
}
