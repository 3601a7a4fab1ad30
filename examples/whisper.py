"""OpenAI's whisper-tiny behind OpenAI's transcription API: it takes an audio file, and answers with text."""

import asyncio
import io
import os
import time
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import torch
from aiohttp import web
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

MODEL = "openai/whisper-tiny"
RATE = 16_000
WINDOW = 30 * RATE  # Whisper hears 30 s at a time.

logging.set_verbosity_error()  # Or it warns at each request.
processor = WhisperProcessor.from_pretrained(MODEL)
model = WhisperForConditionalGeneration.from_pretrained(MODEL).eval()
one_at_a_time = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,))


def samples_of(file: bytes) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", RATE)
    # No playlists, which would make FFmpeg open other files.
    formats = {"format_whitelist": "wav,mp3,flac,ogg,aac,aiff,mov,matroska"}
    with av.open(io.BytesIO(file), container_options=formats) as audio:
        frames = [*audio.decode(audio=0), None]  # None flushes the resampler.
    return np.concatenate([part.to_ndarray()[0] for frame in frames for part in resampler.resample(frame)])


def transcribe(file: bytes, language: str | None) -> str:
    samples = samples_of(file)
    windows = [samples[start : start + WINDOW] for start in range(0, len(samples), WINDOW)]
    features = processor(windows, sampling_rate=RATE, return_tensors="pt").input_features
    # On a short clip it may repeat a word without end. Nobody says 10 tokens a second.
    most = 10 + 10 * len(windows[0]) // RATE
    tokens = model.generate(features, language=language, task="transcribe", max_new_tokens=most)
    return "".join(processor.batch_decode(tokens, skip_special_tokens=True)).strip()


async def transcriptions(request: web.Request) -> web.Response:
    form = await request.post()
    received = time.monotonic()
    try:
        if not isinstance(upload := form.get("file"), web.FileField):
            raise ValueError("the form has no file")
        arguments = upload.file.read(), str(form.get("language", "")) or None
        text = await asyncio.wrap_future(one_at_a_time.submit(transcribe, *arguments))
    except (av.FFmpegError, ValueError, IndexError) as error:
        return web.json_response({"error": {"message": f"cannot transcribe it: {error}"}}, status=400)
    # Optional. With it, the report tells the service's time from the network's.
    timing = {"Server-Timing": f"total;dur={1000 * (time.monotonic() - received):.1f}"}
    return web.json_response({"text": text}, headers=timing)


async def models(_: web.Request) -> web.Response:
    return web.json_response({"object": "list", "data": [{"id": MODEL, "object": "model"}]})


app = web.Application(client_max_size=32 * 2**20)
app.add_routes([web.post("/v1/audio/transcriptions", transcriptions), web.get("/v1/models", models)])
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]))
