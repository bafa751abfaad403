import io
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms, ImageOps

from resight.data.images import (
    Picture,
    UnreadablePicture,
    decode,
    decode_all,
    pictures_of,
    thumbnail,
    upright_size,
)

ORANGE = (200, 100, 50)


def scene(width, height):
    """Smooth colours that differ under every turn and mirroring."""
    corners = np.random.default_rng(0).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    return Image.fromarray(corners).resize((width, height), Image.Resampling.BICUBIC)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def colour_of(source):
    pixels = decode(Picture(source), (6, 4))
    assert (pixels.shape, pixels.dtype) == ((6, 4, 3), np.uint8)
    return tuple(pixels[3, 2].tolist())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("box", [None, (21, 35, 130, 97)])
def test_a_rotated_photo_is_upright_and_its_box_is_in_upright_pixels(tmp_path, orientation, suffix, box):
    stored = scene(301, 203)
    path = tmp_path / f"photo.{suffix}"
    stored.save(path, exif=exif(orientation), **({} if suffix == "tif" else {"quality": 95}))
    stored.info["exif"] = exif(orientation).tobytes()
    upright = ImageOps.exif_transpose(stored)
    wanted = upright.crop((21, 35, 151, 132)) if box else upright
    assert upright_size(Picture(path, box)) == (wanted.height, wanted.width)
    with Image.open(path) as image:
        for source in (path, image):
            pixels = decode(Picture(source, box), (24, 32))
            assert distance(pixels, wanted.resize((32, 24), Image.Resampling.BICUBIC)) < 2


def test_a_rotated_heic_is_turned_once(tmp_path):
    stored = scene(128, 64)
    stored.save(tmp_path / "photo.heic", exif=exif(6).tobytes(), quality=95)
    picture = Picture(tmp_path / "photo.heic")
    assert upright_size(picture) == (128, 64)
    assert distance(decode(picture, (128, 64)), stored.transpose(Image.Transpose.ROTATE_270)) < 4


@pytest.mark.parametrize(
    ("name", "kind", "mode", "stored", "shown"),
    [
        ("a.JPG", "JPEG", "RGB", ORANGE, ORANGE),
        ("a.jpg.jpg", "JPEG", "L", 90, (90, 90, 90)),
        ("jpeg.png", "JPEG", "RGB", ORANGE, ORANGE),
        ("a.jpg", "JPEG", "CMYK", (55, 155, 205, 0), ORANGE),
        ("a.png", "PNG", "P", ORANGE, ORANGE),
        ("a.png", "PNG", "1", 1, (255, 255, 255)),
        ("a.png", "PNG", "RGBA", (*ORANGE, 255), ORANGE),
        ("a.png", "PNG", "RGBA", (*ORANGE, 0), (255, 255, 255)),
        ("a.png", "PNG", "LA", (0, 128), (127, 127, 127)),
        ("a.png", "PNG", "I;16", 257 * 100, (100, 100, 100)),
        ("a.tif", "TIFF", "I;16B", 257 * 100, (100, 100, 100)),
        ("a.tif", "TIFF", "F", 0.2, (51, 51, 51)),
        ("a.tif", "TIFF", "CMYK", (55, 155, 205, 0), ORANGE),
        ("a.webp", "WEBP", "RGB", ORANGE, ORANGE),
        ("a.bmp", "BMP", "RGB", ORANGE, ORANGE),
        ("a.heic", "HEIF", "RGB", ORANGE, ORANGE),
    ],
)
def test_every_kind_of_picture_gives_what_a_viewer_shows(tmp_path, name, kind, mode, stored, shown):
    Image.new(mode, (64, 64), stored).save(tmp_path / name, kind)
    assert colour_of(tmp_path / name) == pytest.approx(shown, abs=3)


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"swap").replace(b"bXYZ", b"rXYZ").replace(b"swap", b"bXYZ")
    for profile, shown in ((srgb, ORANGE), (red_for_blue, ORANGE[::-1]), (b"damaged", ORANGE)):
        Image.new("RGB", (16, 16), ORANGE).save(tmp_path / "a.png", icc_profile=profile)
        assert colour_of(tmp_path / "a.png") == pytest.approx(shown, abs=2)


def test_arrays():
    orange = np.full((8, 8, 3), ORANGE, np.uint8)
    assert colour_of(orange) == colour_of(orange / 255) == colour_of(orange.astype(np.uint16) * 257) == ORANGE
    with pytest.raises(UnreadablePicture, match=r"shape \[3, 8, 8\].*height, width"):
        colour_of(orange.transpose(2, 0, 1))
    with pytest.raises(UnreadablePicture, match="floats from 0 to 1"):
        colour_of(orange.astype(float))


def test_an_image_that_is_passed_in_stays_as_it_was(tmp_path):
    scene(320, 160).save(tmp_path / "a.jpg", exif=exif(6))
    with Image.open(tmp_path / "a.jpg") as image, Image.open(tmp_path / "a.jpg") as untouched:
        decoded = list(decode_all([Picture(image)] * 20, (8, 8)))
        assert all(np.array_equal(pixels, decoded[0]) for pixels in decoded)
        assert (image.size, image.tobytes()) == ((320, 160), untouched.tobytes())
        assert image.getexif()[0x0112] == 6


def test_a_box_is_clipped_and_takes_nothing_from_around_it():
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[:20, 30:] = ORANGE
    picture = Picture(pixels, (30, -10, 100, 30))
    assert upright_size(picture) == (20, 30)
    assert (decode(picture, (5, 5)) == ORANGE).all()
    with pytest.raises(UnreadablePicture, match="outside the 60×40 picture"):
        decode(Picture(pixels, (60, 0, 10, 10)), (5, 5))
    with pytest.raises(UnreadablePicture, match="normalised"):
        decode(Picture(pixels, (0.1, 0.1, 0.5, 0.5)), (5, 5))


def test_bad_files_are_named_and_other_rows_stay_aligned(tmp_path):
    whole = io.BytesIO()
    scene(200, 200).save(whole, "JPEG")
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[: whole.tell() // 2])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.jpg").write_text("not a picture")
    causes = {"cut": "cut off", "empty": "is empty", "gone": "is missing", "notes": "not a picture"}
    pictures = [Picture(np.full((4, 4), row % 256, np.uint8)) for row in range(600)]
    bad = dict(zip((0, 7, 300, 599), causes, strict=True))
    for row, name in bad.items():
        pictures[row] = Picture(tmp_path / f"{name}.jpg")
    results = list(decode_all(pictures, (4, 4)))
    assert len(results) == 600
    for row, result in enumerate(results):
        if row in bad:
            assert isinstance(result, UnreadablePicture)
            assert f"{bad[row]}.jpg" in str(result) and causes[bad[row]] in str(result)
        else:
            assert (result == row % 256).all()


@pytest.mark.parametrize(("side", "most"), [(8, 264), (1024, 32)])
def test_read_ahead_is_bounded(side, most):
    pictures = iter([Picture(np.zeros((4, 4), np.uint8))] * 1000)
    next(decode_all(pictures, (side, side)))
    assert 1 < 1000 - len(list(pictures)) <= most


def test_a_50_megapixel_photo_is_decoded_at_reduced_size(tmp_path, monkeypatch):
    Image.new("L", (8660, 5774), 90).save(tmp_path / "large.jpg")
    resize, sizes = Image.Image.resize, []

    def watched(image, *arguments, **options):
        sizes.append(image.size)
        return resize(image, *arguments, **options)

    monkeypatch.setattr(Image.Image, "resize", watched)
    assert (decode(Picture(tmp_path / "large.jpg"), (224, 224)) == 90).all()
    assert sizes == [(1083, 722)]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 40_000])
def test_a_picture_past_the_pixel_limit_is_refused_by_its_header(tmp_path, side):
    small = io.BytesIO()
    Image.new("L", (1, 1)).save(small, "PNG")
    png = small.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(UnreadablePicture, match=r"huge\.png.*160 megapixels"):
        decode(Picture(tmp_path / "huge.png"), (8, 8))


def test_a_thumbnail_keeps_the_shape_and_no_metadata(tmp_path):
    scene(400, 200).save(tmp_path / "a.jpg", exif=exif(6), comment="at the den")
    small = thumbnail(Picture(tmp_path / "a.jpg"), 100)
    assert (small.size, small.info, dict(small.getexif())) == ((50, 100), {}, {})
    assert thumbnail(Picture(tmp_path / "a.jpg", (0, 0, 30, 20)), 100).size == (30, 20)


def test_pictures_of_a_table():
    table = pd.DataFrame({"_file": ["/a.jpg", "/b.jpg"], "bbox": [(1.0, 2.0, 3.0, 4.0), np.nan]})
    assert pictures_of(table) == [Picture("/a.jpg", (1, 2, 3, 4)), Picture("/b.jpg")]
