"""One step of TRPO: Schulman et al. (2015), arXiv:1502.05477, appendix C."""

from collections.abc import Callable, Sequence

import torch
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from handful.core.arrays import Array

MOST_DRIFT = 0.01
_DAMPING, _ITERATIONS, _BACKTRACKS = 1e-5, 10, 12


def trust_region_step(
    weights: Sequence[Tensor],
    loss: Tensor,
    drift: Tensor,
    measure: Callable[[], tuple[Tensor, Tensor]],
) -> None:
    """Lower the loss as far as the policy may drift. `measure` gives both for the weights now."""

    def slopes_of(value: Tensor, for_more: bool = False) -> Tensor:
        slopes = torch.autograd.grad(value, weights, retain_graph=True, create_graph=for_more)
        return torch.cat([slope.flatten() for slope in slopes])

    slope, drift_slope = slopes_of(loss).cpu().numpy(), slopes_of(drift, for_more=True)

    def curvature(direction: Array) -> Array:
        along = drift_slope @ drift_slope.new_tensor(direction)
        return slopes_of(along).cpu().numpy() + _DAMPING * direction

    fisher = LinearOperator((len(slope),) * 2, curvature, dtype=slope.dtype)
    direction = cg(fisher, slope, maxiter=_ITERATIONS)[0]
    step = (
        drift_slope.new_tensor(direction) * (2 * MOST_DRIFT / max(direction @ slope, 1e-12)) ** 0.5
    )
    with torch.no_grad():
        start = parameters_to_vector(weights)
        for backtracks in range(_BACKTRACKS):
            vector_to_parameters(start - 0.8**backtracks * step, weights)
            new_loss, new_drift = measure()
            if new_loss < loss and new_drift < MOST_DRIFT:
                return
        vector_to_parameters(start, weights)
