import binascii

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twin.errors import InputError
from twin.prior_messages import MAX_DELAY_S, PathPrior, PriorMessage, decode_prior, encode_prior

paths = st.builds(PathPrior, st.floats(0, MAX_DELAY_S), st.floats(2e-6, 0.1), st.floats(1e-4, 1))
messages = st.builds(
    PriorMessage,
    st.integers(0, 4095),
    st.floats(0, 1e6),
    st.floats(0, 1),
    st.lists(paths, min_size=1, max_size=15).map(tuple),
)
FIVE = PriorMessage(3, 12.5, 0.8, tuple(PathPrior(0.01 + 0.002 * n, 3e-4, 0.2) for n in range(5)))


@given(messages)
def test_a_message_comes_back_within_its_stated_steps(message):
    back = decode_prior(encode_prior(message), near_s=message.time_s + 100)
    assert back.anchor == message.anchor
    assert back.time_s == pytest.approx(message.time_s, abs=0.0051)
    assert back.weight == pytest.approx(message.weight, abs=0.002)
    for got, sent in zip(back.paths, message.paths, strict=True):
        assert got.delay_s == pytest.approx(sent.delay_s, abs=2.51e-6)
        assert got[1:] == pytest.approx(sent[1:], rel=0.022)


def test_five_paths_fit_a_legacy_advertisement():
    assert len(encode_prior(FIVE)) == 31 - 4  # less the length, the type and the company


def test_every_flipped_bit_and_every_cut_is_noticed():
    data = encode_prior(FIVE)
    flipped = [(int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for damaged in flipped + [data[:end] for end in range(len(data))]:
        with pytest.raises(InputError, match="checksum"):
            decode_prior(damaged)


def test_a_later_version_is_named():
    body = b"\x20" + encode_prior(FIVE)[1:-2]
    with pytest.raises(InputError, match="version 2"):
        decode_prior(body + binascii.crc_hqx(body, 0xFFFF).to_bytes(2))


@pytest.mark.parametrize(
    "change", [{"anchor": 4096}, {"paths": ()}, {"weight": float("nan")}, {"paths": (PathPrior(1, 0, 1),)}]
)
def test_what_does_not_fit_is_refused(change):
    with pytest.raises(InputError):
        encode_prior(FIVE._replace(**change))
