"""A controller unrolled with its plant for 50 steps: a cart is brought to rest, and never hits the wall."""

import torch
from torch import Tensor, nn

import lodestar

torch.manual_seed(0)
controller = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1))
states = 4 * torch.rand(500, 2) - 2  # position and velocity
optimizer = torch.optim.Adam(controller.parameters(), lr=0.03)
for _ in range(300):  # it learns to imitate a linear law
    optimizer.zero_grad()
    nn.functional.mse_loss(controller(states), states @ torch.tensor([[-2.0], [-2.5]])).backward()
    optimizer.step()


class Loop(nn.Module):  # type: ignore[misc,unused-ignore]
    """Gives the cart's state after each step of 0.1 s. The motor's force is limited."""

    def __init__(self) -> None:
        super().__init__()
        self.controller = controller

    def forward(self, state: Tensor) -> Tensor:
        path = []
        for _ in range(50):
            force = self.controller(state).clamp(-2, 2)
            state = state + 0.1 * torch.cat([state[1:], force])
            path.append(state)
        return torch.stack(path)


model = lodestar.load(Loop(), example=torch.ones(2))
start = lodestar.box([-1, -0.5], [1, 0.5])

result = model.verify(start, lambda x, y: (abs(y[:, 0]) <= 1.2).all() & (abs(y[-1]) <= 0.05).all(), timeout=60)
print(result)
assert result.holds

result = model.verify(start, lambda x, y: abs(y[:, 0]) <= 1.05, timeout=60)
assert result.counterexample is not None
print("A wall at 1.05 is hit from", result.counterexample.input)
