"""Exports a chat model as a C project: python export.py DIR ARCH

The default is HuggingFaceTB/SmolLM2-135M-Instruct (Apache-2.0).
"""

import argparse
import json
from pathlib import Path
from typing import Any

import aoti_package
import gguf
import torch
from aoti_package import Method
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, StaticCache

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONGEST = 2048  # Tokens in a conversation.


class Chat(nn.Module):  # type: ignore[misc, unused-ignore]
    """From the tokens that are new to the likeliest next one. The cache counts them itself."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net, config = net, net.config
        self.cache = StaticCache(config=config, max_cache_len=LONGEST)
        self.cache.early_initialization(
            1, config.num_key_value_heads, config.head_dim, net.dtype, net.device
        )

    def forward(self, tokens: Tensor) -> dict[str, Tensor]:
        scores = self.net(tokens[None], cache=self.cache, logits_to_keep=1).logits[0, 0]
        return {"next": scores.argmax(0, keepdim=True).int()}


def write_vocabulary(tokeniser: Any, path: Path) -> None:
    """As llama.cpp reads it."""
    parts = json.loads(tokeniser.backend_tokenizer.to_str())
    special = {token["id"] for token in parts["added_tokens"]}
    ids = range(len(tokeniser))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokeniser.convert_ids_to_tokens(ids))
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if i in special else kinds.NORMAL for i in ids])
    writer.add_token_merges([" ".join(pair) for pair in parts["model"]["merges"]])
    writer.add_eos_token_id(tokeniser.eos_token_id)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def write_template(tokeniser: Any, path: Path) -> None:
    """The text that the model expects around what the user says."""
    turns = [{"role": role, "content": "\0"} for role in ("user", "assistant", "user")]
    text = tokeniser.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    first, after, later, _ = text.split("\0")
    values = {"BEFORE_FIRST": first, "BEFORE_LATER": later, "AFTER": after, "LONGEST": LONGEST}
    lines = (f"#define {name} {json.dumps(v, ensure_ascii=False)}\n" for name, v in values.items())
    path.write_text("".join(lines), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("directory", metavar="DIR")
    add("arch", metavar="ARCH", help="such as 87, for a Jetson Orin")
    add("--model", default=MODEL, help="a SmolLM2, or its folder")
    add("--dtype", default="float32", choices=["float32", "bfloat16"])
    args = parser.parse_args()

    tokeniser = AutoTokenizer.from_pretrained(args.model)
    model = Chat(AutoModelForCausalLM.from_pretrained(args.model, dtype=args.dtype))
    tokens = torch.tensor(tokeniser.encode("Monday, Tuesday, Wednesday,"), dtype=torch.int32)
    methods = {
        "prefill": Method(tokens, dynamic_shapes=({0: torch.export.Dim.DYNAMIC(max=LONGEST)},)),
        "decode": Method(torch.tensor(tokeniser.encode(" Thursday")[:1], dtype=torch.int32)),
    }
    project = aoti_package.export(
        model, None, args.directory, name="smol", arch=args.arch, methods=methods
    )
    write_vocabulary(tokeniser, project.directory / "vocabulary.gguf")
    write_template(tokeniser, project.directory / "template.inc")


if __name__ == "__main__":
    main()
