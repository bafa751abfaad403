"""Small videos for tests, in which each frame shows its own number."""

from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT = 64, 48


def numbered_frame(number):
    """Eight black or white bars, the bits of the number, under a red corner that shows which way is up."""
    bits = np.repeat([number >> bit & 1 for bit in range(8)], WIDTH // 8)
    pixels = np.broadcast_to((255 * bits).astype(np.uint8)[None, :, None], (HEIGHT, WIDTH, 3)).copy()
    pixels[:16] = 128
    pixels[:16, :16] = 255, 0, 0
    return pixels


def number_in(pixels):
    pixels = np.asarray(pixels)
    bars = pixels[-2, pixels.shape[1] // 16 :: pixels.shape[1] // 8, 1]
    return sum(int(bar > 127) << bit for bit, bar in enumerate(bars))


def write_video(path, frames=40, codec="libx264", rate=10, stamps=None, prepare=None, options=None):
    """`frames` is a count or a list of arrays. `stamps` are in frames of the nominal rate."""
    frames = list(map(numbered_frame, range(frames))) if isinstance(frames, int) else frames
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        settings = {"x264-params": "keyint=10:bframes=2:b-adapt=0:scenecut=0"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate, settings)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if prepare:
            prepare(stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels).reformat(
                format=encoder.pix_fmt, dst_color_range=encoder.color_range
            )
            frame.pts, frame.time_base = stamps[number] if stamps else number, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)
