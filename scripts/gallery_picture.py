"""Draw the README's picture from unedited captions: gallery_picture.py PHOTOS OUT.jpg

Its photos are the demo's, with scikit-image's coffee.png for the motorcycle, whose terms of use are unknown.
"""

import sys
from textwrap import wrap

from PIL import Image, ImageDraw, ImageFont, ImageOps

from pysenti import Captioner

COLUMNS, WIDTH, HEIGHT, TEXT, GAP = 3, 400, 300, 68, 16
MARKS = {"positive": "#c4ecc8", "neutral": "#e2e2e2", "negative": "#f6cccc"}

if __name__ == "__main__":
    results, font = Captioner.load().caption(sys.argv[1]), ImageFont.load_default(21)
    rows = -(-len(results) // COLUMNS)
    picture = Image.new("RGB", (COLUMNS * (WIDTH + GAP) + GAP, rows * (HEIGHT + TEXT) + GAP), "white")
    draw = ImageDraw.Draw(picture)
    for number, result in enumerate(results):
        left, top = GAP + number % COLUMNS * (WIDTH + GAP), GAP + number // COLUMNS * (HEIGHT + TEXT)
        photo = ImageOps.fit(
            Image.open(result["image"]).convert("RGB"), (WIDTH, HEIGHT), centering=(0.5, 0.2)
        )
        picture.paste(photo, (left, top))
        for line, text in enumerate(wrap(result["caption"], 35)):
            x, y = float(left), top + HEIGHT + 6 + 27 * line
            for word in text.split():
                if word == result["term"]:
                    draw.rectangle(
                        (x - 3, y, x + font.getlength(word) + 3, y + 26), MARKS[result["polarity"]]
                    )
                draw.text((x, y), word, "black", font)
                x += font.getlength(word) + 7
    picture.save(sys.argv[2], quality=85)
