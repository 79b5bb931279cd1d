"""The first paper's estimators, for Wi-Fi ranges."""

# Named as text, so that only the estimator in use is imported.
ESTIMATORS = {
    "ls": "estimators.ftm.multilateration:LeastSquares",
    "huber": "estimators.ftm.multilateration:Huber",
    "wls": "estimators.ftm.multilateration:Reweighted",
    "pso": "estimators.ftm.swarm:Swarm",
    "knn": "estimators.ftm.fingerprints:NearestNeighbours",
    "wknn": "estimators.ftm.fingerprints:WeightedNeighbours",
    "ann": "estimators.ftm.fingerprints:Perceptron",
    "rf": "estimators.ftm.fingerprints:RandomForest",
    "svr": "estimators.ftm.fingerprints:SupportVectors",
    "particle": "estimators.ftm.particle:ParticleFilter",
    "semantic": "estimators.ftm.semantic.estimator:Semantic",
}
