"""Lack's plug-flow model of extraction, in closed form.

The balances are `ρ u ∂y/∂h = J` and `−ρs (1−ε) ∂x/∂t = J`, with fresh solvent at the inlet and `x = x0`
at the start. `J = Ka (yr − y)` while `x > xk`, and `Ka k (x/xk)(yr − y)` afterwards.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus


def extracted(tau: Tensor, z: Tensor, k: Tensor, x0: Tensor, xk: Tensor) -> Tensor:
    """The extract per mass of solute-free solid. The arguments broadcast together.

    `tau = Ka yr t / ((1−ε) ρs xk)` is the time, and `z = Ka H / (ρ u)` the bed's transfer units.
    Every exponential has a negative argument, so nothing overflows.
    """
    r0 = x0 / xk
    tau_m = r0 - 1  # when the inlet runs out of easy solute
    early = torch.minimum(tau, tau_m)
    late = tau - early
    decay = k * late

    # The depth at which easy solute remains, less the bed's depth: zw − Z. It stays at −Z until tau_m.
    front = (decay + torch.log1p(torch.expm1(-decay) / -tau_m)) / (k * r0) - z
    with_easy_solute = xk / z * (late - early * torch.expm1(front.clamp(max=0)))

    growth = r0 * k * z
    log_reserve = growth + torch.log(-torch.expm1(-growth) / r0)  # ln[(exp(r0 k Z) − 1) / r0]
    hard_solute_only = x0 - xk / (k * z) * softplus(log_reserve - decay, threshold=40)
    return torch.where(front < 0, with_easy_solute, hard_solute_only)
