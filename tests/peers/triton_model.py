"""A Python model for Triton. It decodes the JPEG in "image", and answers with its size and its checksum."""

import base64
import io
import zlib

import numpy as np
import triton_python_backend_utils as triton
from PIL import Image


def answer(request):
    tensor = triton.get_input_tensor_by_name(request, "image").as_numpy()
    jpeg = tensor.tobytes() if tensor.dtype == np.uint8 else tensor[0]
    try:
        # Triton passes Base64 on as it is.
        jpeg = jpeg if jpeg.startswith(b"\xff\xd8") else base64.b64decode(jpeg, validate=True)
        image = Image.open(io.BytesIO(jpeg))
        image.load()
    except (OSError, ValueError):
        error = triton.TritonError("not an image", triton.TritonError.INVALID_ARG)
        return triton.InferenceResponse([], error=error)
    seen = f"{image.width}x{image.height} {zlib.crc32(jpeg)}"
    outputs = {"seen": np.array([seen.encode()], dtype=object)}
    if threshold := triton.get_input_tensor_by_name(request, "threshold"):
        outputs["boxes"] = np.array([[1, 2.5], [-3, threshold.as_numpy()[0]]], np.float32)
        outputs["classes"], outputs["sure"] = np.array([-1, 2**60]), np.array([True, False])
    return triton.InferenceResponse([triton.Tensor(name, values) for name, values in outputs.items()])


class TritonPythonModel:
    def execute(self, requests):
        return [answer(request) for request in requests]
