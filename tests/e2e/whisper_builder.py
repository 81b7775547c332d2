"""Generates a Whisper with random weights in whisper.cpp's file format, and audio for it."""

import struct
import wave

import numpy as np

VOCABULARY = 51865  # whisper.cpp fixes the special tokens' numbers. This size is multilingual.
WIDTH, HEADS, BLOCKS, MELS = 32, 2, 2, 80
AUDIO_CONTEXT, TEXT_CONTEXT = 48, 32


def weight_shapes():
    def layer(name, *shape):
        return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}

    def attention(name):
        shapes = layer(f"{name}_ln", WIDTH) | {f"{name}.key.weight": (WIDTH, WIDTH)}
        for part in ("query", "value", "out"):
            shapes |= layer(f"{name}.{part}", WIDTH, WIDTH)
        return shapes

    shapes = {
        "encoder.positional_embedding": (AUDIO_CONTEXT, WIDTH),
        "encoder.conv1.weight": (WIDTH, MELS, 3),
        "encoder.conv1.bias": (WIDTH, 1),
        "encoder.conv2.weight": (WIDTH, WIDTH, 3),
        "encoder.conv2.bias": (WIDTH, 1),
        "decoder.positional_embedding": (TEXT_CONTEXT, WIDTH),
        "decoder.token_embedding.weight": (VOCABULARY, WIDTH),
    }
    shapes |= layer("encoder.ln_post", WIDTH) | layer("decoder.ln", WIDTH)
    for block in range(BLOCKS):
        for name in (f"encoder.blocks.{block}", f"decoder.blocks.{block}"):
            shapes |= attention(f"{name}.attn") | layer(f"{name}.mlp_ln", WIDTH)
            shapes |= layer(f"{name}.mlp.0", 4 * WIDTH, WIDTH)
            shapes |= layer(f"{name}.mlp.2", WIDTH, 4 * WIDTH)
        shapes |= attention(f"decoder.blocks.{block}.cross_attn")
    return shapes


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def whisper(path):
    random = np.random.default_rng(0)
    stack, is_half, bins = (WIDTH, HEADS, BLOCKS), 1, 201
    parts = [
        b"lmgg",
        integers(VOCABULARY, AUDIO_CONTEXT, *stack, TEXT_CONTEXT, *stack, MELS, is_half),
        integers(MELS, bins) + random.random((MELS, bins), np.float32).tobytes(),
        integers(1, 1) + b" ",  # whisper.cpp makes up the other words.
    ]
    for name, shape in weight_shapes().items():
        half = name.endswith(".weight") and len(shape) > 1
        values = random.normal(0, 0.3, shape).astype("<f2" if half else "<f4")
        header = integers(len(shape), len(name), half, *reversed(shape))
        parts.append(header + name.encode() + values.tobytes())
    path.write_bytes(b"".join(parts))
    return path


def noise(path, seconds):
    rate = 16000
    samples = np.random.default_rng(0).integers(-3000, 3000, seconds * rate, np.int16)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path
