"""How the package behaves in its process: import, threads, fork and exit."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import upsweep


def test_importing_starts_no_thread_and_opens_no_device(fresh_python):
    script = """
        import os, upsweep, upsweep.ort
        print(len(os.listdir("/proc/self/task")), "libvulkan" in open("/proc/self/maps").read())
    """
    assert fresh_python(script) == "1 False"


def test_the_gil_is_released():
    x = np.ones(1 << 22, np.float32)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    upsweep.cumsum(x, out=x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So the other thread runs only if this one lets go.
    try:
        other.start()
        go.set()
        for _ in range(1000):
            if not ran:
                upsweep.cumsum(x, out=x)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_a_device(device):
    def total(k):
        return upsweep.cumsum(np.full(1 << 19, k, np.int32), device=device)[-1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(16))) == [k << 19 for k in range(16)]


def test_a_forked_child_computes_even_if_a_call_was_running(fresh_python):
    script = """
        import os, signal, sys, threading, numpy as np, upsweep
        x, cpu = np.ones(1 << 22, np.int32), upsweep.Device.cpu(threads=3)
        def right():
            return all(upsweep.cumsum(x, device=d)[-1] == len(x) for d in (None, cpu))
        def busy():
            while right(): pass
        right()
        threading.Thread(target=busy, daemon=True).start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(60)
                sys.exit(0 if right() else 1)
            print(os.wait()[1], end="", flush=True)
    """
    assert fresh_python(script) == "0" * 10


def test_a_forked_child_is_refused_its_parents_gpu(gpu, fresh_python):
    script = """
        import os, upsweep
        upsweep.cumsum([1], device="webgpu")
        if os.fork() == 0:
            try:
                upsweep.cumsum([1], device="webgpu")
            except upsweep.UnsupportedError as error:
                print(error, upsweep.cumsum([1, 2]), flush=True)
            os._exit(0)
        os.wait()
    """
    assert fresh_python(script).endswith("'spawn' start method [1 3]")


def test_a_forked_child_drops_its_parents_gpu_and_exits(gpu, fresh_python):
    script = """
        import os, signal, sys, upsweep
        device = upsweep.Device.webgpu()
        tensors = [upsweep.cumsum(device.upload([1, 2])), upsweep.cumsum([1], device="webgpu")]
        for drop_first in (False, True):
            if os.fork() == 0:
                signal.alarm(60)
                if drop_first:
                    del device, tensors
                sys.exit(0)
            print(os.wait()[1], flush=True)
        print(tensors[0].numpy())
    """
    assert fresh_python(script) == "0\n0\n[1 3]"


def test_exit_with_a_daemon_thread_in_a_call(fresh_python):
    script = """
        import threading, time, numpy as np, upsweep
        def busy():
            while True: upsweep.cumsum(np.ones(1 << 18))
        threading.Thread(target=busy, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert fresh_python(script) == "done"
