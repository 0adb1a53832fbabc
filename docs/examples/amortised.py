"""A method that must be fitted: a small network learns to predict the gradient's size from the input."""

import torch
from torch import nn

import attribution_benchmark as benchmark


@benchmark.method("amortised", modalities="tabular")
class Amortised:
    def __init__(self, *, width=64, epochs=1):
        self.width, self.epochs = width, epochs

    def fit(self, model, context):
        features = context.background.shape[1]
        self.network = nn.Sequential(nn.Linear(features, self.width), nn.ReLU(), nn.Linear(self.width, features))
        optimiser = torch.optim.Adam(self.network.to(context.background.device).parameters(), 3e-3)
        for _ in range(self.epochs):
            for batch in context.train:
                (gradient,) = torch.autograd.grad(model(batch.requires_grad_()).amax(1).sum(), batch)
                optimiser.zero_grad()
                nn.functional.mse_loss(self.network(batch.detach()), gradient.abs()).backward()
                optimiser.step()

    def explain(self, model, inputs, target):
        return self.network(inputs)
