import math

import torch

ARMS = 3


def sample(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Points in the plane, and the arm that each lies on."""
    generator = torch.Generator().manual_seed(seed)
    arms = torch.randint(ARMS, (count,), generator=generator)
    radius = 0.15 + 0.85 * torch.rand(count, generator=generator)
    noise = 0.15 * torch.randn(count, generator=generator)
    angle = 2 * math.pi * arms / ARMS + 5 * radius + noise
    return torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), arms
