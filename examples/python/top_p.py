"""Top-p filtering: keep the likeliest tokens, until they hold 70% of the probability."""

import numpy as np

import upsweep

probabilities = np.array([0.5, 0.0625, 0.1875, 0.25], np.float32)
ranking = np.argsort(-probabilities)
ranked = probabilities[ranking]

before = upsweep.cumsum(ranked, 0, exclusive=True)
ranked[before >= 0.7] = 0
kept = upsweep.scatter_elements(np.zeros_like(ranked), ranking, ranked, unique_indices=True)
print("kept:", *(f"{value:g}" for value in kept))

# A tensor stays on its device from call to call, until numpy() reads it.
device = upsweep.Device.webgpu() if upsweep.Device.adapters() else upsweep.Device.cpu()
total = upsweep.reduce_max(upsweep.cumsum(device.upload(kept), 0), keepdims=False)
print("total:", total.numpy())
