"""In processes of their own, since the tests' own libraries are held to one thread."""

import os
import subprocess
import sys

import pytest

from simshot.runtime.threads import ONE_THREAD

CODE = """
import os, numpy
from threadpoolctl import threadpool_info
from simshot.runtime.threads import one_thread
{}
usual, variables = threadpool_info()[0]["num_threads"], dict(os.environ)
with one_thread():
    import torch
    assert {{torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}} == {{1}}
assert torch.get_num_threads() == threadpool_info()[0]["num_threads"] == usual
assert [os.environ.get(n) for n in {names}] == [variables.get(n) for n in {names}]
"""


@pytest.mark.parametrize("first", ["", "import torch"])
def test_torch_keeps_to_one_thread_whenever_it_loads_and_is_then_given_the_others_back(first):
    environment = os.environ | dict.fromkeys(ONE_THREAD, "2")
    subprocess.run(
        [sys.executable, "-c", CODE.format(first, names=list(ONE_THREAD))], env=environment, check=True
    )
