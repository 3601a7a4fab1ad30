"""`python -m cloudletbench_vision`: the programs that a vision Experiment is made of."""

import argparse
import importlib
import logging
import sys

from cloudletbench.errors import CloudletbenchError

# Each module has add_options(parser) and main(options), and imports torch only in the latter.
_COMMANDS = {
    "adapt": ("cloudletbench_vision.on_device.shard", "carry out one attempt on the device"),
    "serve": ("cloudletbench_vision.served.command", "serve users, and adapt on what they send"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cloudletbench_vision")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, job) in _COMMANDS.items():
        module = importlib.import_module(module_name)
        command = commands.add_parser(name, help=job)
        module.add_options(command)
        command.set_defaults(main=module.main)
    options = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    try:
        options.main(options)
    except CloudletbenchError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
