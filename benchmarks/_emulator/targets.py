"""How a benchmark of the emulator ends."""

import sys

import psutil


def report_and_exit(figures):
    """A figure is a name, a measurement and its bound. Steal counts from psutil's previous reading."""
    # A virtual core that is taken away makes every frame that falls due meanwhile late.
    print(f"\nThe hypervisor withheld the cores for {psutil.cpu_times_percent().steal:.1f}% of the time.")
    if figures:
        print("\n| Target | Measured | At most | |\n|---|--:|--:|---|")
    for name, measured, most in figures:
        print(f"| {name} | {measured:.2f} | {most} | {'met' if measured <= most else 'missed'} |")
    sys.exit(any(measured > most for _, measured, most in figures))
