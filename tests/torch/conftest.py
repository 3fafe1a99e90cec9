import pytest
import torch

import upsweep.torch as ut


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    torch.manual_seed(0)
    return request.param


@pytest.fixture
def enabled():
    with ut.enabled():
        yield
