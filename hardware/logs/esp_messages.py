"""What ESP-IDF's FTM example, its driver and Arduino's example print."""

import re

from hardware.logs.lines import MAC

# By the firmware's status number.
STATUSES = ("failed", "unsupported", "rejected", "no_response", "failed", "no_valid_frames", "terminated")
ARDUINO_STATUSES = {
    b"UNSUPPORTED": "unsupported",
    b"CONF_REJECTED": "rejected",
    b"NO_RESPONSE": "no_response",
}
NO_INITIATOR = "no_initiator"
# The driver gives a cause, and the example then closes the session.
CAUSES = {
    b"No valid FTM Measurements": "no_valid_frames",
    b"No FTM Measurements received": "no_response",
    b"Start time delay for FTM too high": "start_too_late",
    b"FTM Initiator mode not supported": NO_INITIATOR,
}
ENDINGS = {
    b"FTM procedure failed!": "failed",
    b"FTM procedure timed out": "timeout",
    b"Failed to start FTM session": "not_started",
    b"User terminated FTM procedure": "terminated",
}

# Each pattern starts with a literal, which lets the search skip ahead. A number that matters is always
# followed by text, so that a cut line does not match.
_PATTERNS = {
    "request": [
        rb"Requesting FTM session.*",
        rb"Starting FTM Initiator with.*",
        rb"Initiating FTM session with.*",
    ],
    "start": [
        rb"Starting FTM session (?:with (?P<mac>%b) ?)?" % MAC
        + rb"(?:in (?P<delay>\d{1,9})(?: mSec|\.(?P<delay_ms>\d{1,3}) Sec))?"
    ],
    "mode": [
        rb"Mode: (?:non-)?ASAP, Bursts: (?P<bursts>\d{1,5}),[^,]*, Burst Period: (?P<period>\d{1,6})mSec.*"
    ],
    "summary": [
        rb"FTM session ends with (?P<valid>\d{1,3}) valid readings out of (?P<frames>\d{1,3})(?: readings received)?"
        rb", Avg raw RTT: (?P<ns>\d{1,5})\.(?P<ps>\d{1,3}) nSec(?:, Avg RSSI: (?P<rssi>-?\d{1,3}))?"
    ],
    "estimate": [rb"Estimated RTT - \d+ nSec, Estimated Distance - (?P<metres>\d{1,6}\.\d\d) m(?:eters)?"],
    "header": [rb"\|(?: *(?:Diag|RTT|RSSI|T[1-4]) *\|)+"],
    "report": [rb"FTM [Rr]eport:"],
    "command": [rb"ftm> *(?P<command>[a-z_]+\b.*)?"],
    "peer_failed": [
        rb"FTM procedure with Peer\((?P<peer>%b)\) failed!(?: \(Status - (?P<status>[0-6])\))?" % MAC
    ],
    "cause": list(CAUSES),
    "ending": list(ENDINGS),
    "arduino_estimate": [rb"FTM Estimate: Distance: (?P<arduino_metres>\d{1,6}\.\d\d) m"],
    "arduino_error": [rb"FTM Error: ?(?P<error>[A-Z_]*)"],
    "scanning": [rb"Scanning for (?P<sought>.+)"],
    "not_found": [rb"No matching AP found"],
    "target": [rb"Starting FTM with (?P<target>%b) on channel" % MAC],
    "connected": [rb"Connected to (?P<joined>.{1,32}) \(BSSID: (?P<joined_mac>%b)" % MAC],
    "boot": [rb"rst:0x[0-9a-f]+ \("],
    "harmless": [
        rb"sta (?:start to scan|scan done)",
        rb"Haven't to connect",
        rb"\[.{0,32}\]\[rssi=-?\d+\]",
        rb"Connecting to FTM Responder",
        rb"WiFi Connected",
    ],
}
_NAMED = {f"{kind}__{n}": each for kind, patterns in _PATTERNS.items() for n, each in enumerate(patterns)}
# A match's `lastgroup` is a key of KINDS.
MESSAGE = re.compile(b"|".join(b"%b(?P<%b>)" % (pattern, name.encode()) for name, pattern in _NAMED.items()))
KINDS = {name: name.partition("__")[0] for name in _NAMED}

REMNANT = re.compile(rb"\||Avg R|session ends")  # of a table row or a summary
SSID_OPTION = re.compile(rb' (?:-s ?|--ssid[= ]) *(?:"((?:[^"\\]|\\.)*)"|((?:[^ \\]|\\.)+))')
# The time of day from a serial monitor or from the board's own system clock, or uptime in Arduino's debug log.
TIME_PREFIX = re.compile(
    rb"(?:\[|[IWE] \()?(?:[\d-]{8,10}[ T])?(\d\d):(\d\d):(\d\d\.\d+)[\])]? *(?:-?> *)?"
    rb"|\[ *(\d{1,10})\]\[[A-Z]\]"
)
