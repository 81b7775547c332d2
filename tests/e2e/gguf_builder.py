"""Generates a llama with random weights, which speaks in bytes."""

import gguf
import numpy as np

VOCABULARY = 3 + 256


def llama(path, blocks=2, width=256, kind="F16", experts=0, **options):
    hidden = 3 * width
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_block_count(blocks)
    writer.add_context_length(4096)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(width // 64)
    writer.add_layer_norm_rms_eps(1e-6)
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    writer.add_token_types([gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.BYTE] * 256)

    shapes = {
        "token_embd": (VOCABULARY, width),
        "output_norm": (width,),
        "output": (VOCABULARY, width),
    }
    for block in range(blocks):
        parts = dict.fromkeys(["attn_norm", "ffn_norm"], (width,))
        parts |= dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], (width, width))
        forward = {
            "ffn_gate": (hidden, width),
            "ffn_up": (hidden, width),
            "ffn_down": (width, hidden),
        }
        if experts:
            forward = {f"{name}_exps": (experts, *shape) for name, shape in forward.items()}
            forward["ffn_gate_inp"] = (experts, width)
        shapes |= {f"blk.{block}.{name}": shape for name, shape in (parts | forward).items()}
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        stored = gguf.GGMLQuantizationType[kind if len(shape) > 1 else "F32"]
        values = random.normal(0 if len(shape) > 1 else 1, 0.05, shape).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quants.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
