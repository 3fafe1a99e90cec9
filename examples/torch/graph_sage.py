"""Trains PyTorch Geometric's GraphSAGE, unchanged, on a generated graph of a million edges."""

import torch
from harness import arguments, deterministic, report
from torch_geometric.nn import GraphSAGE

import upsweep.torch

options = arguments(__doc__)
nodes, edges = (500, 5000) if options.small else (100_000, 1_000_000)
with torch.device(options.device):
    features = torch.randn(nodes, 64)
    labels = torch.randint(8, (nodes,))
    # Cubing gives a few nodes many neighbours, as real graphs have.
    edge_index = (nodes * torch.rand(2, edges) ** 3).long()


class Training:
    def __init__(self) -> None:
        torch.manual_seed(1)
        self.model = GraphSAGE(64, 64, num_layers=2, out_channels=8).to(options.device)
        self.optimizer = torch.optim.Adam(self.model.parameters())

    def step(self) -> None:
        self.optimizer.zero_grad()
        torch.nn.functional.cross_entropy(self.model(features, edge_index), labels).backward()
        self.optimizer.step()

    def weights_after(self, steps: int) -> torch.Tensor:
        for _ in range(steps):
            self.step()
        return torch.nn.utils.parameters_to_vector(self.model.parameters())


report("PyTorch", Training().step)
with deterministic():
    report("deterministic PyTorch", Training().step)

upsweep.torch.enable()  # The one line.
report("Upsweep", Training().step)
print("taken:", *(name for name, calls in upsweep.torch.usage().items() if calls.taken))
print("equal weights:", Training().weights_after(3).equal(Training().weights_after(3)))
