"""Report sections on sound: what the microphone heard, and how well it was timed."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import spectrogram

from estimators.acoustic.arrivals import arrival_table, best_channel, receive
from estimators.acoustic.detector import response
from twin.acoustics.propagation import Acoustics, Propagation
from twin.acoustics.sweeps import band_hz, doppler_s
from twin.audio import Audio
from twin.recording import Recording
from twin.site import Anchor, Site
from twin.tracks import truth_at
from validation.report.page import Section, render_page
from validation.report.style import INK, MUTED, PALETTE, colours, new_figure, styled
from validation.sweep_errors import sweep_errors

_BEFORE_S, _AFTER_S = 0.003, 0.035
_RANGE_DB = 50


def _spectrogram(audio: Audio, channel: int, site: Site, arrivals: pd.DataFrame, at_s: float) -> Section:
    span_s = min(3 * site.frame_s, 10.0)
    first = max(round((min(at_s - audio.start_s - span_s / 2, audio.duration_s - span_s)) * audio.rate_hz), 0)
    samples, start_s = (
        audio.read(first, round(span_s * audio.rate_hz))[:, channel],
        audio.start_s + first / audio.rate_hz,
    )
    size = min(1 << round(np.log2(audio.rate_hz * 0.005)), len(samples))
    hz, time_s, power = spectrogram(samples, audio.rate_hz, "hann", size, size * 3 // 4, 4 * size)
    edges_hz = np.array([band_hz(anchor.sweep) for anchor in site.anchors])
    shown = (hz > edges_hz.min() - 1000) & (hz < edges_hz.max() + 1000)
    level_db = 10 * np.log10(np.maximum(power[shown] / max(power[shown].max(), 1e-30), 1e-12))
    figure = new_figure(height_in=3.2)
    axes = figure.add_subplot(xlabel="Time, s", ylabel="Frequency, kHz")
    extent = (start_s + time_s[0], start_s + time_s[-1] + 1e-6, hz[shown][0] / 1000, hz[shown][-1] / 1000)
    image = axes.imshow(
        level_db, "magma", aspect="auto", origin="lower", extent=extent, vmin=-_RANGE_DB, vmax=0
    )
    figure.colorbar(image, label="dB", pad=0.01)
    axes.grid(False)
    heard = arrivals[arrivals["time_s"].between(*extent[:2])]
    axes.secondary_xaxis("top").set_xticks(heard["time_s"], heard["anchor"], fontsize=8)
    text = "A few frames. Each mark on top is a first arrival, with the anchor that the receiver gave it to."
    return Section("What the microphone heard", text, figure)


def _predicted(
    site: Site, anchor: Anchor, truth: pd.DataFrame, z_m: float, time_s: float
) -> pd.DataFrame | None:
    """The plan's paths at the true position, as a moving matched filter reads them beside the straight one."""
    half_s = anchor.sweep.duration_s / 2
    before_m, place_m, after_m = truth_at(truth, time_s + half_s * np.arange(3))
    if site.floor is None or np.isnan([before_m, after_m]).any():
        return None
    beam_deg, middle_hz = anchor.beam_deg if anchor.aim else None, np.mean(band_hz(anchor.sweep))
    propagation = Propagation(
        site.floor, site.air, anchor.position, [middle_hz], Acoustics(order=2), beam_deg
    )
    paths, amplitude, _, _ = propagation.trace([*place_m, z_m], anchor.axis)
    reading_m = paths.length_m - doppler_s(anchor.sweep) * paths.arrival[:, :2] @ (after_m - before_m) / (
        2 * half_s
    )
    delay_ms = 1000 * (reading_m - reading_m[paths.direct]) / propagation.speed_m_s
    level_db = 20 * np.log10(np.maximum(amplitude[:, 0] / max(amplitude.max(), 1e-30), 1e-9))
    return pd.DataFrame(
        {"delay_ms": delay_ms, "level_db": level_db, "order": paths.reflections + paths.diffracted}
    )


def _response(
    audio: Audio, channel: int, anchor: Anchor, arrival_s: float, predicted: pd.DataFrame | None
) -> Section:
    time_s, envelope = response(audio, anchor.sweep, arrival_s - _BEFORE_S, _BEFORE_S + _AFTER_S, channel)
    level_db = 20 * np.log10(np.maximum(envelope / envelope.max(), 1e-9))
    figure = new_figure(height_in=3.2)
    axes = figure.add_subplot(
        xlabel="Time after the first arrival, ms", ylabel="Level, dB", ylim=(-_RANGE_DB, 6)
    )
    axes.plot(1000 * (time_s - arrival_s), level_db, color=INK, linewidth=0.9, label="heard")
    axes.axvline(0, color=MUTED, linewidth=0.7, linestyle="--")
    text = f"The matched filter's envelope for the sweep of {anchor.id} that arrived at {arrival_s:.2f} s."
    if predicted is not None:
        shift_db = (
            np.interp(arrival_s, time_s, level_db) - predicted["level_db"][predicted["order"] == 0].max()
        )
        for order, name in enumerate(("straight path", "first order", "second order")):
            paths = predicted[predicted["order"] == order]
            axes.scatter(
                paths["delay_ms"],
                paths["level_db"] + shift_db,
                34 - 9 * order,
                PALETTE[order],
                label=name,
                zorder=3,
            )
        text += " Dots are the paths that the plan predicts at the true position, set level with the first arrival."
        figure.legend(loc="outside upper right", ncols=4)
    axes.set_xlim(-1000 * _BEFORE_S, 1000 * _AFTER_S)
    return Section("One response", text, figure)


def _timing(errors: pd.DataFrame) -> Section:
    table = pd.DataFrame(
        {
            "Straight path": "clear" if clear else "shadowed",
            "Sweeps": len(rows),
            "Share heard": rows["error_m"].notna().mean(),
            **{f"P{share}": rows["error_m"].abs().quantile(share / 100) for share in (50, 90, 99)},
            "Largest Doppler shift": rows["doppler_m"].abs().max(),
        }
        for clear, rows in sorted(errors.groupby("los"), key=lambda group: not group[0])
    )
    text = "The first arrival's absolute error in metres, after the Doppler shift is taken off."
    return Section("Timing of the sweeps", text, table=table)


def _typical(arrivals: pd.DataFrame) -> pd.Series:
    """A sweep of middling strength from the middle of the recording."""
    middle = arrivals.iloc[max(len(arrivals) // 2 - 10, 0) :][:20]
    return middle.sort_values("snr_db").iloc[len(middle) * 2 // 3]


def _heard_sections(recording: Recording, site: Site, arrivals: pd.DataFrame, channel: int) -> list[Section]:
    audio, typical = recording.observations.audio, _typical(arrivals)
    assert audio is not None
    anchor, time_s = site.anchors[site.anchor_ids.index(typical["anchor"])], typical["time_s"]
    predicted = None
    if recording.truth is not None and recording.height_m is not None:
        predicted = _predicted(site, anchor, recording.truth, site.elevation_m + recording.height_m, time_s)
    with styled():
        sections = [
            _spectrogram(audio, channel, site, arrivals, time_s),
            _response(audio, channel, anchor, time_s, predicted),
        ]
    return sections + (
        [] if recording.sweeps is None else [_timing(sweep_errors(arrivals, recording.sweeps, site))]
    )


def sound_sections(recording: Recording, site: Site, height_m: float) -> list[Section]:
    """None if the recording has no audio."""
    audio = recording.observations.audio
    if audio is None or not site.anchors:
        return []
    channel = best_channel(audio, site, None)
    arrivals = arrival_table(receive(audio, site, height_m, channel=channel, required=False), site)
    if arrivals.empty:
        return [Section("What the microphone heard", "No sweep was heard.")]
    return _heard_sections(recording, site, arrivals, channel)


def _snr_figure(arrivals: pd.DataFrame, site: Site) -> Figure:
    figure, colour = new_figure(height_in=3.0), colours(site.anchor_ids)
    axes = figure.add_subplot(xlabel="Time, s", ylabel="SNR of the first path, dB")
    lines = [
        axes.plot(rows["time_s"], rows["snr_db"], ".", color=colour[str(name)], markersize=4)[0]
        for name, rows in arrivals.groupby("anchor")
    ]
    figure.legend(lines[:16], sorted(set(arrivals["anchor"]))[:16], loc="outside upper right", ncols=8)
    return figure


def arrivals_report(recording: Recording, site: Site, arrivals: pd.DataFrame, channel: int) -> str:
    drift_ppm = arrivals["drift_ppm"].iloc[-1]
    headlines = {
        "Sweeps heard": f"{len(arrivals):,}",
        "Anchors heard": f"{arrivals['anchor'].nunique()} of {len(site.anchors)}",
    }
    headlines["Median SNR"] = f"{arrivals['snr_db'].median():.0f} dB"
    if np.isfinite(drift_ppm):
        headlines["Clock drift"] = f"{drift_ppm:+.0f} ppm"
    with styled():
        strength = Section("Strength", "A sweep needs 13 dB to be heard.", _snr_figure(arrivals, site))
    sections = [*_heard_sections(recording, site, arrivals, channel), strength]
    return render_page(
        Path(recording.source).name,
        "The anchors' sweeps in this recording.",
        "simulated" * recording.simulated,
        headlines,
        sections,
    )
