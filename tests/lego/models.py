"""Random models, and random scenes to show them in."""

from cloudletbench.resources.lego_tasks import MAX_COLUMNS, MAX_ROWS, bricks, is_connected, trim
from cloudletbench.traces.lego.scene import Camera, Model, Scene


def random_bitmap(random):
    """Up to 16 bricks of any colour and 1 to 4 studs, each touching an earlier one."""
    rows = ["0" * MAX_COLUMNS] * MAX_ROWS
    wanted = random.integers(1, 17)
    while wanted:
        length = random.integers(1, 5)
        row, column = random.integers(MAX_ROWS), random.integers(MAX_COLUMNS - length + 1)
        grown = list(rows)
        grown[row] = rows[row][:column] + str(random.integers(1, 7)) * length + rows[row][column + length :]
        if len(bricks(grown)) == len(bricks(rows)) + length and is_connected(grown):
            rows, wanted = grown, wanted - 1
    return trim(rows)


def random_scene(random, tilt):
    camera = Camera(
        tuple(random.uniform(-20, 20, 2)), random.uniform(330, 450), tilt, random.uniform(-20, 20)
    )
    model = Model(random_bitmap(random), (random.uniform(-15, 15), 0), random.uniform(-12, 12))
    return Scene(camera, model, exposure=random.uniform(0.6, 1.1))
