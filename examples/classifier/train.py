"""Data-parallel training that carries on from its last checkpoint. Start it with torchrun."""

import os
import time
from pathlib import Path

import torch
import torch.distributed as dist
from spirals.data import sample
from spirals.model import new_model

OUTPUT = Path(os.environ.get("OUTPUT", "/ckpt"))
EPOCHS = int(os.environ.get("EPOCHS", "20"))
RATE = float(os.environ.get("LR", "0.01"))
# The model learns in a moment. This leaves the time to watch it, and to make it crash.
PAUSE_SECONDS = float(os.environ.get("PAUSE", "3"))
STEPS, BATCH = 10, 128


def save(state: dict, path: Path) -> None:
    """A crash in the middle leaves the earlier file whole."""
    draft = path.with_suffix(".new")
    torch.save(state, draft)
    draft.replace(path)


def main() -> None:
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    # A real project would hand the key to its experiment tracker. Never print it.
    key = os.environ["WANDB_API_KEY"]
    print(f"rank {rank} of {ranks} has a key of {len(key)} characters", flush=True)

    torch.manual_seed(0)
    model = new_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE)
    checkpoint, done = OUTPUT / "checkpoint.pt", 0
    OUTPUT.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        state = torch.load(checkpoint)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        optimizer.param_groups[0]["lr"] = RATE
        done = state["epoch"]
        print(f"resuming after epoch {done}", flush=True)

    parallel = torch.nn.parallel.DistributedDataParallel(model)
    for epoch in range(done + 1, EPOCHS + 1):
        points, arms = sample(STEPS * BATCH, seed=epoch * ranks + rank)
        for inputs, targets in zip(points.split(BATCH), arms.split(BATCH), strict=True):
            loss = torch.nn.functional.cross_entropy(parallel(inputs), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if rank == 0:
            save(
                {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}, checkpoint
            )
            print(f"epoch={epoch} loss={loss.item():.4f}", flush=True)
        time.sleep(PAUSE_SECONDS)

    if rank == 0:
        save(model.state_dict(), OUTPUT / "model.pt")
        print(f"saved {OUTPUT / 'model.pt'}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
