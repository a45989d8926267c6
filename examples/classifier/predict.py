"""Tries a trained model on points that it has not seen: python predict.py model.pt"""

import sys

import torch
from spirals.data import sample
from spirals.model import new_model

model = new_model()
model.load_state_dict(torch.load(sys.argv[1]))
points, arms = sample(1000, seed=0)
with torch.no_grad():
    print(f"accuracy={(model(points).argmax(dim=1) == arms).float().mean():.3f}")
