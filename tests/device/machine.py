from cloudletbench_vision.monitors.hardware import jetson_power, rapl_energy
from cloudletbench_vision.monitors.monitor import Monitor

RANGE = 262_143_328_850


class Machine:
    """A /sys of files, and a clock that moves when it is told to."""

    def __init__(self, sysfs):
        self.sysfs, self.now = sysfs, 0.0

    def write(self, folder, **files):
        (self.sysfs / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (self.sysfs / folder / name).write_text(f"{content}\n")

    def zone(self, zone, name, microjoules):
        self.write(f"class/powercap/{zone}", name=name, energy_uj=microjoules, max_energy_range_uj=RANGE)

    def rails(self, address="1-0040", **milliamperes):
        for n, (name, current) in enumerate(milliamperes.items(), start=1):
            files = {f"in{n}_label": name, f"in{n}_input": 5000, f"curr{n}_input": current}
            self.write(f"bus/i2c/drivers/ina3221/{address}/hwmon/hwmon1", **files)

    def monitor(self, card=None):
        finders = {
            "cpuJoules": lambda: rapl_energy(self.sysfs),
            "boardJoules": lambda: jetson_power(self.sysfs),
        }
        if card:
            finders |= {"gpuJoules": card.energy, "gpuUtilization": card.utilization}
        return Monitor(finders, wait_for_gpu=card and (lambda: None), clock=lambda: self.now)
