"""The FTM Range Transformer: its input, its pretraining and its head (equations 4 to 15)."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn import functional

from estimators.ftm.radio_map import RangeScale
from estimators.ftm.semantic.sequence import RangeSequence
from twin.progress import steps

WIDTH, BINS = 64, 20
MISSING_BIN, MASKED_BIN = BINS, BINS + 1
MASKED_SHARE = 0.3
_TEMPERATURE, _CONTRAST_WEIGHT = 0.2, 0.5
_WINDOW = 2  # a positive sample lies at most this many epochs away
_MOST_TRAINING_ROWS = 4000
_CHUNK = 256


class RangeTransformer(nn.Module):
    mean_m: Tensor
    spread_m: Tensor
    span_m: Tensor  # the least and greatest range, between which the bins lie

    def __init__(self, aps: int, states: int) -> None:
        super().__init__()
        for name, size in (("mean_m", aps), ("spread_m", aps), ("span_m", 2)):
            self.register_buffer(name, torch.ones(size))
        self.ap, self.bin, self.mask = (nn.Embedding(size, WIDTH) for size in (aps, BINS + 2, 2))
        self.differences = nn.Linear(aps + 2, WIDTH)
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(WIDTH, 4, 128, 0.0, "gelu", batch_first=True, norm_first=True)
                for _ in range(2)
            ),
            nn.LayerNorm(WIDTH),
        )
        self.bin_head, self.head = nn.Linear(WIDTH, BINS), nn.Linear(WIDTH, states)

    def set_scale(self, range_m: np.ndarray) -> None:
        scale = RangeScale.of(range_m)
        least_m, most_m = np.nanquantile(range_m, [0.005, 0.995])  # one wild range must not take every bin
        self.mean_m[:] = torch.tensor(scale.mean_m)
        self.spread_m[:] = torch.tensor(np.minimum(scale.spread_m, 1e6))
        self.span_m[:] = torch.tensor([least_m, max(most_m, least_m + 1)])

    def bins(self, range_m: Tensor) -> Tensor:
        share = (range_m - self.span_m[0]) / (self.span_m[1] - self.span_m[0])
        return (share * BINS).clamp(0, BINS - 1).nan_to_num(MISSING_BIN).long()

    def features(self, range_m: Tensor, before_m: Tensor) -> Tensor:
        """Equation 8, dealt out to the APs: each one's range, its change, and its difference from every other."""
        normalised, change = (range_m - self.mean_m) / self.spread_m, (range_m - before_m) / self.spread_m
        pairs = (range_m[:, :, None] - range_m[:, None]) * (2 / (self.span_m[1] - self.span_m[0]))
        return torch.cat([normalised[..., None], change[..., None], pairs], -1).nan_to_num(0).clamp(-5, 5)

    def forward(self, range_m: Tensor, before_m: Tensor, masked: Tensor | None = None) -> Tensor:
        """[epoch, AP, WIDTH]. Nothing of a masked range reaches any token."""
        bins, heard = self.bins(range_m), ~range_m.isnan()
        if masked is not None:
            bins, range_m = bins.masked_fill(masked, MASKED_BIN), range_m.masked_fill(masked, torch.nan)
        tokens = self.ap.weight + self.bin(bins) + self.mask(heard.long())
        return self.layers(tokens + self.differences(self.features(range_m, before_m)))

    def infer(self, sequence: RangeSequence) -> tuple[np.ndarray, np.ndarray]:
        """Each epoch's embedding, and its probability of each state."""
        with _one_thread():
            embedding = _embed(self, *_inputs(sequence))
            with torch.no_grad():
                return embedding.double().numpy(), self.head(embedding).double().softmax(-1).numpy()


@contextmanager
def _one_thread() -> Iterator[None]:
    """The network is too small to gain from more, and its sums then have one order on every machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _inputs(sequence: RangeSequence) -> tuple[Tensor, Tensor]:
    return torch.tensor(sequence.held_m).float(), torch.tensor(sequence.before(sequence.held_m)).float()


def _embed(network: RangeTransformer, range_m: Tensor, before_m: Tensor) -> Tensor:
    with torch.no_grad():
        chunks = zip(range_m.split(_CHUNK), before_m.split(_CHUNK), strict=True)
        return torch.cat([network(*chunk).mean(1) for chunk in chunks])


def _descend(optimiser: torch.optim.Optimizer, network: nn.Module, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    optimiser.step()


def _shuffled(rows: Tensor) -> Tensor:
    return rows[torch.randperm(len(rows))[:_MOST_TRAINING_ROWS]]


def pretraining_loss(
    network: RangeTransformer, range_m: Tensor, before_m: Tensor, rows: Tensor, near: Tensor
) -> Tensor:
    """Masked AP-range modelling, and InfoNCE between `rows` and the epochs `near` them."""
    both = torch.cat([rows, near])
    masked = (torch.rand(range_m[both].shape) < MASKED_SHARE) & ~range_m[both].isnan()
    tokens = network(range_m[both], before_m[both], masked)
    guessed, true = network.bin_head(tokens[masked]), network.bins(range_m[both])[masked]
    reconstruction = functional.cross_entropy(guessed, true, reduction="sum") / max(len(true), 1)
    anchor, positive = functional.normalize(tokens.mean(1), dim=-1).chunk(2)
    pattern = ((range_m[rows] - network.mean_m) / network.spread_m).nan_to_num(0)
    unlike = torch.cdist(pattern, pattern)
    # A negative sample must have a clearly different pattern of ranges.
    ignored = (unlike <= 0.5 * unlike.median()) & ~torch.eye(len(rows), dtype=torch.bool)
    similarity = (anchor @ positive.T / _TEMPERATURE).masked_fill(ignored, -torch.inf)
    return reconstruction + _CONTRAST_WEIGHT * functional.cross_entropy(similarity, torch.arange(len(rows)))


def _pretrain(network: RangeTransformer, range_m: Tensor, before_m: Tensor, follows: np.ndarray) -> None:
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-5, fused=True)
    piece = torch.tensor(np.cumsum(~follows))
    for rows in _shuffled(torch.arange(len(range_m))).split(32):
        shift = torch.randint(1, _WINDOW + 1, rows.shape) * (2 * torch.randint(2, rows.shape) - 1)
        near = (rows + shift).clamp(0, len(range_m) - 1)
        near = torch.where(piece[near] == piece[rows], near, rows)  # a lone scan is its own, masked anew
        _descend(optimiser, network, pretraining_loss(network, range_m, before_m, rows, near))


def _clusters(network: RangeTransformer, range_m: Tensor, before_m: Tensor) -> Tensor:
    """A state for each of a sample of the epochs, and -1 for the rest."""
    rows, state = _shuffled(torch.arange(len(range_m))), torch.full((len(range_m),), -1)
    embedding = functional.normalize(_embed(network, range_m[rows], before_m[rows]), dim=-1).double().numpy()
    clusters = min(network.head.out_features, len(np.unique(embedding.round(4), axis=0)))
    means = KMeans(clusters, n_init=4, random_state=int(torch.randint(1 << 31, ())))
    state[rows] = torch.tensor(means.fit_predict(embedding)).long()
    return state


def _fine_tune(network: RangeTransformer, range_m: Tensor, before_m: Tensor, state: Tensor) -> None:
    optimiser = torch.optim.Adam(network.parameters(), 2e-3, weight_decay=1e-5, fused=True)
    for _ in steps(range(8), "Training the range transformer"):
        for rows in _shuffled(torch.nonzero(state >= 0)[:, 0]).split(64):
            guessed = network.head(network(range_m[rows], before_m[rows]).mean(1))
            _descend(optimiser, network, functional.cross_entropy(guessed, state[rows]))


def train_encoder(
    sequence: RangeSequence, states: int, label: np.ndarray | None, pretrain: bool, seed: int
) -> RangeTransformer:
    """The head learns `label`, in which -1 is unknown, or without it the clusters of the embeddings."""
    with _one_thread(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network, inputs = RangeTransformer(sequence.held_m.shape[1], states), _inputs(sequence)
        network.set_scale(sequence.held_m)
        if pretrain:
            _pretrain(network, *inputs, sequence.follows)
        _fine_tune(network, *inputs, _clusters(network, *inputs) if label is None else torch.tensor(label))
    return network.eval()
