"""Small files of conversations, and what they name."""

import io
import json

import av
import numpy as np
from PIL import Image


def asks(*parts):
    return {"role": "user", "content": parts[0] if list(map(type, parts)) == [str] else list(parts)}


def says(text):
    return {"role": "assistant", "content": text}


def write_talks(path, *conversations):
    """Each is a whole line, or only its messages."""
    lines = (each if isinstance(each, dict) else {"messages": each} for each in conversations)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def picture(kind="JPEG", shade=0):
    Image.new("L", (16, 12), shade).save(content := io.BytesIO(), kind)
    return content.getvalue()


def sound(seconds, container, codec, rate=16_000):
    samples = (8000 * np.sin(np.arange(round(seconds * rate)) / 5)).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate, frame.pts = rate, 0
    with av.open(content := io.BytesIO(), "w", container) as file:
        stream = file.add_stream(codec, rate, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode()])
    return content.getvalue()


def wav(seconds):
    return sound(seconds, "wav", "pcm_s16le")
