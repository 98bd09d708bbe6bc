import os
import subprocess
import sys

import pytest
from pytest import approx

import hitmiss as hm

torch = pytest.importorskip("torch", reason="PyTorch is optional: pip install torch")

RANK = """
import sys, torch.distributed as distributed, hitmiss as hm
from hitmiss.integrations.torch import gather
rank = int(sys.argv[1])
distributed.init_process_group("gloo", init_method=sys.argv[2], rank=rank, world_size=2)
boxes, rows = hm.DetectionTally(), hm.BinaryTally()
if rank == 1:
    truth = {"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [1, 1]}
    boxes.update(truth=[truth], predictions=[{"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [0.1]}])
rows.update(truth=[1, 0], scores=[[0.9, 0.5], [0.5, 0.1]][rank])
print(gather(boxes).compute().map, gather(rows).compute().roc_auc)
distributed.destroy_process_group()
"""


def test_two_ranks_of_which_one_has_no_images(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    commands = ([sys.executable, "-c", RANK, str(rank), (tmp_path / "store").as_uri()] for rank in range(2))
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) for command in commands]
    for rank in ranks:
        assert list(map(float, rank.communicate(timeout=120)[0].splitlines()[-1].split())) == approx([51 / 101, 7 / 8])


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_of_any_type_with_gradients(kind):
    def tensor(values):
        return torch.tensor(values, dtype=kind, requires_grad=True) * 1

    rows = hm.BinaryTally(threshold=0.7)
    rows.update(truth=torch.tensor([1, 0]), scores=tensor([0.7, 0.2]), ids=torch.arange(2))
    rows.update(truth=torch.tensor(0), scores=tensor(0.3), ids=torch.tensor(2))
    assert rows.compute().accuracy == 1
    # As a Hugging Face detector's labels are, beside the output of its post-processing.
    boxes = hm.DetectionTally(truth_boxes="cxcywh-rel", threshold=0.7)
    truth = {
        "image_id": torch.tensor([5]),
        "class_labels": torch.tensor([3]),
        "boxes": tensor([[0.5, 0.5, 0.5, 0.25]]),
        "orig_size": torch.tensor([80, 40]),
    }
    boxes.update(
        truth=[truth],
        predictions=[{"boxes": tensor([[10, 30, 30, 50]]), "labels": torch.tensor([3]), "scores": tensor([0.7])}],
    )
    assert (boxes.compute().map, boxes.compute().recall) == (1, 1)
