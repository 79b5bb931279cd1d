import math
import re
import time
from contextlib import contextmanager

import pytest
import serial

from hardware.live.port import redacted
from scenarios.emulate import emulate


@contextmanager
def console(scenario, speed=math.inf, answer=b"", **options):
    """A host that knows nothing of this project."""
    with (
        emulate(scenario, speed=speed, **options) as board,
        serial.serial_for_url(board.port, timeout=20) as port,
    ):
        assert port.read_until(b"\x1b[5n").endswith(b"\x1b[5n")
        port.write(answer)
        if not answer:
            assert b"Line editing and history features are disabled." in port.read_until(b"ftm> ")

        def command(line, end=b"ftm> "):
            port.write(line)
            return port.read_until(end).decode()

        yield command


def uptimes_s(text):
    return [int(ms) / 1000 for ms in re.findall(r"[IWE] \((\d+)\)", text)]


@pytest.mark.parametrize("tcp", [None, 0])
def test_a_session_has_the_stock_lines_and_timing(scenario, tcp):
    with console(scenario, tcp=tcp) as command:
        scan = command(b"scan\r")
        session = command(b'ftm -s "room \\"1\\""\r')
    assert scan.count("][FTM Responder]\r\n") == 4
    assert 2.0 <= uptimes_s(scan)[-1] - uptimes_s(scan)[0] <= 2.95
    assert re.fullmatch(
        r'ftm -s "room \\"1\\""\r\n'
        r"W \(\d+0\) wifi:Haven't to connect to a suitable AP now!\r\n"
        r"I \(\d+0\) ftm_station: Requesting FTM session with Frm Count - 32, Burst Period - 200mSec .*\r\n"
        r"W \(\d+0\) wifi:Starting FTM session with 02:00:00:00:00:aa in \d+ mSec\r\n"
        r"W \(\d+0\) wifi:Mode: non-ASAP, Bursts: 8, FTM's per burst: 4, Burst Period: 200mSec, .*\r\n"
        r"W \(\d+0\) wifi:FTM session ends with 31 valid readings out of 31 readings received, .*\r\n"
        r"I \(\d+0\) ftm_station: Estimated RTT - \d+ nSec, Estimated Distance - \d\.\d[05] meters\r\nftm> ",
        session,
    )
    assert 1.43 <= uptimes_s(session)[-2] - uptimes_s(session)[1] <= 1.56


def test_the_console_refuses_as_the_firmware_does(scenario):
    with console(scenario) as command:
        for line, reply in {
            b"nonsense": "Unrecognized command",
            b"ftm -x": 'ftm: invalid option "-x"',
            b"ftm -s": 'ftm: option "-s" requires an argument',
            b"ftm -c abc": 'ftm: invalid argument "abc"',
            b"ftm foo": 'ftm: unexpected argument "foo"',
            b"ftm -I -R": "Invalid FTM cmd argument",
            b"ftm": "Provide SSID of the AP in disconnected state!",
            b"ftm -R -e": "Start the SoftAP first",
            b"ap mine short": "password cannot be less than 8",
            b"versiom\x7fn": "IDF Version:v5.5.2",
            rb"ftm -s room\ \"2\" -c 7": "Invalid Frame Count! Valid options are 0/8/16/24/32/64",
            rb"ftm -s room\ \"2\" -p 1": "Failed to start FTM session",
            rb"ftm --ssid=room\ \"2\" -c 264": "Mode: ASAP",
            rb"sta room\ \"3\" secret-word": "Connected to",
            b"ftm -c 16": "Estimated RTT",
        }.items():
            assert reply in command(line + b"\r")
        assert command(b"\r\n", b"ftm> \r\nftm> ") == "\r\nftm> \r\nftm> "


def test_one_absent_ssid_empties_the_scan_cache(scenario):
    with console(scenario) as command:
        command(b"scan\r")
        assert "No matching AP found" in command(b"ftm -s nobody\r")
        assert "Scanning for" in command(b'ftm -s "room \\"1\\"" -c 8\r')


def test_a_terminal_gets_the_editing_mode_and_its_next_command_can_be_swallowed(scenario):
    with console(scenario, answer=b"\x1b[0n") as command:
        assert "disabled" not in command(b"", b"\x1b[6n")
        assert "IDF" not in command(b"version\r\x1b[1;1R", b"\x1b[6n")
        command(b"\x1b[1;80R")
        assert "IDF Version" in command(b"version\r", b"\x1b[6n")


@pytest.mark.parametrize("firmware", ["4.4.0", "5.5.2"])
def test_passwords_are_printed_and_can_be_redacted(scenario, firmware):
    with console(scenario, firmware=firmware) as command:
        printed = "ftm> " + "".join(
            command(line)
            for line in (b'ap "my net" "open sesame"\r', b"query\r", b"sta x sesame!!\r", b"scan\r")
        )
    assert printed.count("sesame") == 4
    assert b"sesame" not in redacted(printed.encode())
    assert b"sta scan done" in redacted(printed.encode())
    assert b"ses" not in redacted(b"\r\x1b[0;32mftm> \x1b[0msta x ses\x1b[0K\r")


def test_output_is_never_ahead_of_real_time(scenario):
    with console(scenario, speed=10) as command:
        started_s = time.monotonic()
        command(b"scan\r")
        assert time.monotonic() - started_s > 0.1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fault", "rebot"], "did you mean 'reboot'"),
        (["--fault", "silent:nobody"], "no AP 'nobody'"),
        (["--firmware", "5.5"], "did you mean '5.5.2'"),
        (["--speed", "0"], "speed must be"),
        (["--tcp", "70000"], "from 0 to 65535"),
    ],
)
def test_bad_options_are_explained(cli, scenario, options, cause, tmp_path):
    scenario.save("room.yaml")
    outcome = cli("emulate", "room.yaml", "--out", "made", *options)
    assert (outcome.code, cause in outcome.err, (tmp_path / "made").exists()) == (2, True, False)
