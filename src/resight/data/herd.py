"""A generated herd of pied antelopes, for the demo and for tests.

Only the layout of the coat's patches tells two of them apart. Pose, light and landscape change from photo
to photo, and those are what a model notices first until it is trained.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

_FIRST_SYLLABLES = ("Ba", "Da", "Fe", "Ji", "Ka", "Lu", "Mi", "No", "Su", "Ta", "Wi", "Zu")
_LAST_SYLLABLES = ("bo", "fi", "ko", "la", "mba", "ni", "ra", "zi")

# Shapes are on a 100 × 100 sheet, y down, with the animal facing right.
_CANVAS = 300  # pixels across the sheet; reduced at the end, which smooths the edges
_BACK = [(8, 44), (13, 30), (28, 29), (44, 31), (60, 28), (68, 22), (76, 14)]
_CHEST = [(85, 22), (81, 34), (79, 50), (74, 63), (70, 72)]
_BELLY = [(62, 72), (56, 68), (42, 71), (29, 66), (22, 72), (12, 72), (10, 58)]
_POLL = (79, 20)  # the head nods about this point, and its shapes start from it
_CHESTNUT, _CREAM, _DARK = (122, 60, 28), (248, 238, 216), (44, 30, 24)
_HEAD = (
    ([(-1, -3), (-3, -10), (-8, -16), (-10, -19), (-2, -14), (3, -4)], (96, 78, 62)),  # far horn
    ([(2, -3), (1, -10), (-2, -16), (-3, -20), (4, -13), (6, -3)], _DARK),  # near horn
    ([(-6, -2), (1, -7), (8, -4), (13, 2), (20, 7), (17, 13), (9, 11), (-2, 9)], (140, 72, 34)),  # skull
    ([(12, 3), (20, 7), (17, 13), (9, 11)], _CREAM),  # muzzle
    ([(16, 5), (19.5, 7), (18.5, 10), (15.5, 8)], _DARK),  # nose
    ([(1, 0), (-4, -8), (-15, -9), (-9, 0)], (100, 48, 24)),  # ear
    ([(-2, -2), (-5, -6), (-12, -7), (-8, -2)], (232, 190, 166)),
    ([(3.4, 0), (6, -2), (8.8, 1), (6, 3)], _CREAM),  # eye
    ([(4.4, 0.3), (6.2, -1.4), (8, 0.7), (6.2, 2.2)], _DARK),
)
_LANDSCAPES = (  # sky, hills, ground, bushes
    ((128, 186, 236), (140, 156, 150), (204, 176, 98), (112, 126, 56)),  # savanna
    ((150, 202, 240), (92, 142, 110), (112, 166, 72), (52, 112, 58)),  # meadow
    ((244, 160, 110), (128, 92, 122), (150, 118, 76), (74, 70, 58)),  # dusk
    ((110, 156, 120), (50, 96, 70), (84, 108, 58), (32, 76, 48)),  # forest
    ((166, 186, 210), (122, 138, 168), (200, 214, 230), (62, 98, 96)),  # snow
    ((96, 166, 226), (196, 132, 96), (222, 168, 112), (134, 140, 88)),  # desert
)


def write_herd(folder: Path, individuals: int = 60, photos: int = 16, seed: int = 0, size: int = 160) -> Path:
    """Write `photos` square JPEGs of each individual, in a subfolder with its name, and return `folder`."""
    for number in range(individuals):
        # A stream for each individual, so that a smaller herd is the start of a larger one.
        random = np.random.default_rng([seed, number])
        torso = _torso(random)
        home = folder / _name(number)
        home.mkdir(parents=True, exist_ok=True)
        for photo in range(photos):
            _photograph(torso, size, random).save(home / f"{photo + 1:02d}.jpg", quality=90)
    return folder


def _name(number: int) -> str:
    lap, place = divmod(number, len(_FIRST_SYLLABLES) * len(_LAST_SYLLABLES))
    row, first = divmod(place, len(_FIRST_SYLLABLES))
    name = _FIRST_SYLLABLES[first] + _LAST_SYLLABLES[(row + first) % len(_LAST_SYLLABLES)]
    return f"{name}-{lap + 1}" if lap else name


def _rounded(corners: Sequence[tuple[float, float]]) -> np.ndarray:
    """Cut a polygon's corners until it looks drawn. Points are complex, so a turn is a product."""
    points = np.array([complex(x, y) for x, y in corners])
    for _ in range(2):
        step = np.roll(points, -1) - points
        points = np.column_stack([points + step / 4, points + 3 * step / 4]).ravel()
    return points


_HEAD_OUTLINES = [(_rounded(corners), colour) for corners, colour in _HEAD]
_TAIL = _rounded([(2, -1), (-2, 0), (-4, 12), (-6, 20), (-3, 29), (0, 20), (-2, 12), (0, 3)])


def _pixels(points: np.ndarray) -> list[float]:
    return (points * (_CANVAS / 100)).view(np.float64).tolist()


def _smooth_noise(random: np.random.Generator, cells: int, size: int) -> np.ndarray:
    coarse = Image.fromarray(random.standard_normal((cells, cells), dtype=np.float32))
    return np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC))


def _torso(random: np.random.Generator) -> Image.Image:
    """The body and neck, in a coat of this individual's own."""
    outline = Image.new("L", (_CANVAS, _CANVAS))
    ImageDraw.Draw(outline).polygon(_pixels(_rounded(_BACK + _CHEST + _BELLY)), fill=255)
    field = _smooth_noise(random, 10, _CANVAS) + 0.25 * _smooth_noise(random, 24, _CANVAS)
    height = np.linspace(0, 100, _CANVAS, dtype=np.float32)[:, None]
    field += np.clip(27 - height, 0, None) / 4 + np.clip(height - 65, 0, None) / 2  # dark at head and legs
    # Every coat has the same share of cream, so that colour gives nothing away.
    patches = field < np.quantile(field[np.asarray(outline) > 0], 0.42)
    roundness = 1.05 - 0.22 * np.clip((height - 42) / 30, 0, 1) ** 2
    coat = np.where(patches[..., None], _CREAM, _CHESTNUT) * roundness[..., None]
    torso = Image.fromarray(coat.clip(0, 255).astype(np.uint8))
    torso.putalpha(outline)
    return torso


def _draw_leg(draw: ImageDraw.ImageDraw, x: float, swing: float, knee: float, shade: float) -> None:
    angles = swing + knee * np.array([0, 0, 1, 1, 1])
    joints = complex(x, 61) + np.cumsum(np.array([0, 17j, 10j, 4j, 3j]) * np.exp(1j * angles))
    half_widths = np.array([6.5, 2.3, 1.6, 1.8, 2.4])
    back, front = _pixels(joints - half_widths), _pixels(joints + half_widths)
    for part, colour in enumerate((_CHESTNUT, _CHESTNUT, _CREAM, _DARK)):
        at = 2 * part
        corners = back[at : at + 4] + front[at + 2 : at + 4] + front[at : at + 2]
        draw.polygon(corners, fill=tuple(int(shade * channel) for channel in colour))


def _animal(torso: Image.Image, random: np.random.Generator) -> Image.Image:
    """The whole animal, caught at some moment of its stride."""
    animal = Image.new("RGBA", torso.size)
    draw = ImageDraw.Draw(animal)
    stride = random.uniform(-0.35, 0.35)
    for side, shade in ((-1, 0.6), (1, 0.85)):
        _draw_leg(draw, 19 - side * 1.5, 0.2 + side * stride, random.uniform(-0.4, -0.2), shade)
        _draw_leg(draw, 65 - side * 1.5, -0.08 - side * stride, random.uniform(0, 0.4), shade)
    draw.polygon(_pixels(12 + 34j + _TAIL * np.exp(1j * random.uniform(0, 0.35))), fill=_DARK)
    animal.paste(torso, mask=torso)
    nod = np.exp(1j * random.uniform(-0.35, 0.4))
    for outline, colour in _HEAD_OUTLINES:
        draw.polygon(_pixels(complex(*_POLL) + outline * nod), fill=colour)
    return animal


def _placed(animal: Image.Image, size: int, random: np.random.Generator) -> Image.Image:
    """Tilt, scale, shift and bend the animal into the frame. The coat moves with the body."""
    turn = np.exp(1j * random.uniform(-0.16, 0.16)) / random.uniform(0.84, 1.0)
    centre = complex(*random.uniform(0.46, 0.54, 2))
    bend = random.uniform(-0.16, 0.16)

    def source(x: float, y: float) -> list[float]:
        point = (complex(x, y) - centre) * turn
        return [(point.real + 0.5) * _CANVAS, (point.imag + bend * point.real**2 + 0.49) * _CANVAS]

    side = 2 * size
    strips = [
        (
            (round(left * side), 0, round(right * side), side),
            source(left, 0) + source(left, 1) + source(right, 1) + source(right, 0),
        )
        for left, right in pairwise((0, 0.25, 0.5, 0.75, 1))
    ]
    return animal.transform((side, side), Image.Transform.MESH, strips)


def _landscape(side: int, random: np.random.Generator) -> Image.Image:
    palette = np.array(_LANDSCAPES[random.integers(len(_LANDSCAPES))]) + random.normal(0, 7, (4, 3))
    sky, hills, ground, bushes = palette

    def tone(colour: np.ndarray, shade: float = 1) -> tuple[int, ...]:
        return tuple(int(shade * channel) for channel in colour.tolist())

    scene = Image.new("RGB", (side, side), tone(sky))
    draw = ImageDraw.Draw(scene)

    def blob(x: float, y: float, wide: float, tall: float, colour: tuple[int, ...]) -> None:
        draw.ellipse([side * edge for edge in (x - wide, y - tall, x + wide, y + tall)], fill=colour)

    horizon = random.uniform(0.25, 0.62)
    for x, y, reach in random.random((3, 3)).tolist():
        blob(x, y * horizon * 0.6, 0.08 + 0.12 * reach, 0.03, tone((sky + 255) / 2))
    for x, reach in random.random((3, 2)).tolist():
        blob(x, horizon + 0.04, 0.45, 0.08 + 0.16 * reach, tone(hills, 1.1 - 0.25 * reach))
    draw.rectangle((0, horizon * side, side, side), fill=tone(ground))
    for x, nearness, tree in random.random((random.integers(2, 8), 3)).tolist():
        foot, radius = horizon + 0.02 + 0.18 * nearness, 0.04 + 0.06 * nearness
        crown = foot - (0.34 if tree > 0.7 else radius / 2)
        draw.line([x * side, foot * side, x * side, crown * side], tone(bushes, 0.55), side // 50)
        for across, up, shade in ((-0.8, 0, 0.8), (0.8, 0, 0.9), (0, 0.5, 1.1)):
            blob(x + across * radius, crown - up * radius, radius, 0.75 * radius, tone(bushes, shade))
    blob(0.45, 0.9, 0.38, 0.055, tone(ground, 0.75))  # the animal's shadow
    for x, nearness, lean in random.random((24, 3)).tolist():
        x, y = x * side, (horizon + 0.04 + nearness * (1 - horizon)) * side
        tuft = side * (0.01 + 0.03 * nearness)
        draw.line([x - tuft / 2, y - tuft, x, y, x + lean * tuft, y - tuft], tone(ground, 0.7), 2)
    return scene


def _photograph(torso: Image.Image, size: int, random: np.random.Generator) -> Image.Image:
    scene = _landscape(2 * size, random)
    animal = _placed(_animal(torso, random), size, random)
    scene.paste(animal, mask=animal)
    exposure = random.uniform(0.72, 1.1) * random.uniform(0.9, 1.1, 3)
    shadows = (1 + 0.12 * random.standard_normal((4, 4, 1))).clip(0.65, 1.1)
    light = Image.fromarray((shadows * exposure * 180).astype(np.uint8))
    light = light.resize((size, size), Image.Resampling.BILINEAR)
    lit = np.asarray(scene.reduce(2), dtype=np.uint16) * np.asarray(light) // 180
    return Image.fromarray(np.minimum(lit, 255).astype(np.uint8))
