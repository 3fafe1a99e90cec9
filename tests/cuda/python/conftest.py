import pytest

import upsweep

NOT_RUN = 77  # As CTest is told.


@pytest.fixture(scope="session", autouse=True)
def gpu():
    try:
        return upsweep.Device.cuda()
    except upsweep.UnsupportedError as error:
        pytest.exit(f"The CUDA suites did not run on a GPU: {error}", NOT_RUN)
