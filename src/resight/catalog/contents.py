"""The key by which a catalogue knows a photo, or one frame of a video, wherever its file lies."""


def content_key(file_digest: bytes, frame: int | None) -> str:
    return file_digest.hex() + ("" if frame is None else f"@{frame:d}")


def file_digest_in(key: str) -> bytes:
    return bytes.fromhex(key.partition("@")[0])


def frame_in(key: str) -> int | None:
    return int(key.partition("@")[2]) if "@" in key else None
