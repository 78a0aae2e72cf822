"""`python -m benchmarks [SECTION...]` prints every table in docs/benchmarks.md, or those named."""

import argparse
import logging
import os
import platform

import handful  # noqa: F401  Before NumPy, as in the command.

# isort: split
from benchmarks import (
    accuracy,
    data,
    entities,
    interfaces,
    memory,
    scale,
    serving,
    speed,
    training_speed,
    trust,
    verification,
)

# The timed sections come first: the others turn on a cache of the networks' outputs.
GROUPS = {
    "speed": speed.SECTIONS + training_speed.SECTIONS + entities.TIMED,
    "scale": scale.SECTIONS,
    "interfaces": serving.SECTIONS + interfaces.SECTIONS,
    "accuracy": accuracy.SECTIONS,
    "trust": trust.SECTIONS,
    "verification": verification.SECTIONS,
    "entities": entities.SECTIONS,
}


def main():
    names = [*GROUPS, *(section.__name__ for group in GROUPS.values() for section in group)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(names))
    wanted = set(parser.parse_args().sections or GROUPS)
    if wanted - set(names):
        parser.error(f"choose from {', '.join(names)}")
    if not data.DATA.is_dir():
        parser.error(f"no data sets at {data.DATA}; set HANDFUL_DATA")

    logging.getLogger("handful").setLevel(logging.ERROR)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name, group in GROUPS.items():
        if name == "accuracy":
            memory.remember_outputs()
        for section in group:
            if wanted & {name, section.__name__}:
                section()


main()
