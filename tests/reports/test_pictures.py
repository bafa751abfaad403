import base64

import numpy as np
from PIL import Image

from resight.reports.pictures import data_uri, spotlight


def test_metadata_stays_behind():
    image = Image.new("RGB", (8, 8))
    image.info.update(comment=b"waterhole", exif=b"Exif\0\0waterhole", xmp=b"waterhole")
    assert b"waterhole" not in base64.b64decode(data_uri(image).partition(",")[2])


def test_the_map_is_stretched_over_the_whole_picture():
    top_right = np.array([[0, 5], [0, 0]])
    lit = np.asarray(spotlight(Image.new("RGB", (90, 30), "grey"), top_right).convert("L"))
    assert lit[0, -1] > 3 * max(lit[0, 0], lit[-1, 0], lit[-1, -1])


def test_an_empty_map_lights_nothing():
    lit = spotlight(Image.new("RGB", (8, 8), "white"), np.zeros((4, 4)))
    assert lit.getcolors() == [(64, (89, 89, 89))]
