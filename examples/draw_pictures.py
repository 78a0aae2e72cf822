"""Draws the example pictures: `python examples/draw_pictures.py`."""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

HERE = Path(__file__).parent
CANVAS, SIDE = 640, 160


def leaf(disease, seed):
    chance = random.Random(f"{disease} {seed}")
    green = (chance.randint(50, 75), chance.randint(125, 150), chance.randint(45, 65))
    half_width = chance.uniform(135, 165)
    edge = [(half_width * math.sin(math.pi * (i / 60) ** 1.25), 50 + 8 * i) for i in range(61)]
    outline = [(320 + x, y) for x, y in edge] + [(320 - x, y) for x, y in reversed(edge)]

    surface = Image.new("RGB", (CANVAS, CANVAS), green)
    pen = ImageDraw.Draw(surface)
    for y in range(170, 520, 55):
        pen.line([(130, y - 120), (320, y), (510, y - 120)], (135, 185, 105), 4)
    pen.line([(320, 50), (320, 540)], (150, 195, 115), 8)
    marks = {
        "healthy": (0, 0, []),
        "rust": (130, 8, [(225, 190, 60), (200, 95, 20)]),
        "black spot": (14, 28, [(190, 180, 60), (35, 25, 20)]),
        "powdery mildew": (26, 42, [(225, 232, 222)]),
    }
    count, size, rings = marks[disease]
    for _ in range(count):
        centre, radius = (
            (chance.uniform(170, 470), chance.uniform(90, 500)),
            chance.uniform(0.6, 1.2),
        )
        for ring, colour in enumerate(rings):
            pen.circle(centre, size * radius * (1 - 0.25 * ring), colour)
    surface = surface.filter(ImageFilter.GaussianBlur(9 if disease == "powdery mildew" else 1))

    mask = Image.new("L", (CANVAS, CANVAS))
    ImageDraw.Draw(mask).polygon(outline, 255)
    ImageDraw.Draw(mask).line([(320, 520), (320, 610)], 255, 10)
    surface.putalpha(mask)
    return on_table(surface, chance)


def bicycle():
    drawing = Image.new("RGBA", (CANVAS, CANVAS))
    pen = ImageDraw.Draw(drawing)
    for x in (160, 480):
        pen.circle((x, 390), 110, outline=(30, 30, 30), width=14)
    pen.line([(160, 390), (250, 230), (430, 230), (310, 390), (160, 390)], (200, 40, 40), 14)
    pen.line([(310, 390), (235, 190)], (200, 40, 40), 14)
    pen.line([(480, 390), (415, 170), (465, 160)], (200, 40, 40), 14)
    pen.line([(200, 188), (275, 188)], (30, 30, 30), 20)
    return on_table(drawing, random.Random(0))


def on_table(drawing, chance):
    table = Image.new("RGBA", drawing.size, tuple(chance.randint(200, 215) for _ in range(3)))
    table.alpha_composite(drawing.rotate(chance.uniform(-30, 30), Image.Resampling.BICUBIC))
    return table.convert("RGB").resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def save(image, name):
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    image.save(HERE / name, quality=85)


if __name__ == "__main__":
    for disease in ("healthy", "rust", "black spot", "powdery mildew"):
        for number, seed in enumerate((1, 2, 3, 5, 6), 1):
            save(leaf(disease, seed), f"leaves/{disease}/{number}.jpg")
        save(leaf(disease, 4), f"new_leaves/{disease.replace(' ', '_')}.jpg")
    save(bicycle(), "new_leaves/bicycle.jpg")
