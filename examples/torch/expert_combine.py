"""The combine of a mixture of experts, in bfloat16: each token adds up its eight experts' rows."""

import torch
from harness import arguments, deterministic, report
from torch import Tensor

import upsweep.torch

options = arguments(__doc__)
tokens, width = (64, 32) if options.small else (8192, 4096)
with torch.device(options.device):
    token_of_row = torch.randperm(8 * tokens) % tokens
    rows = torch.randn(8 * tokens, width, dtype=torch.bfloat16)
    zeros = torch.zeros(tokens, width, dtype=torch.bfloat16)


def with_pytorch() -> Tensor:
    return torch.index_add(zeros, 0, token_of_row, rows)


def with_upsweep() -> Tensor:
    return upsweep.torch.index_add(zeros, 0, token_of_row, rows)


report("PyTorch", with_pytorch)
with deterministic():
    report("deterministic PyTorch", with_pytorch)
report("Upsweep", with_upsweep)

rounded_once = torch.index_add(zeros.float(), 0, token_of_row, rows.float()).bfloat16()
for name, combine in ("PyTorch", with_pytorch), ("Upsweep", with_upsweep):
    print(f"{name} rounds once: {(combine() == rounded_once).float().mean():.0%}")
