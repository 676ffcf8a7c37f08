"""Times `match-features` beside a product on PyTorch's tensor cores and the two nearest of each row and column.

Its error is the share of descriptors whose match is wrong.
"""

import torch
from common import as_graph, measure, print_beside_opticl

COUNT, LENGTH, RATIO = 8000, 128, 0.8


def nearest(likeness: torch.Tensor) -> torch.Tensor:
    """Of each row, or -1. Two maxima are much faster than topk."""
    best, index = likeness.max(1)
    second = likeness.scatter(1, index[:, None], -1).amax(1)
    return torch.where(1 - best.float() < RATIO**2 * (1 - second.float()), index, -1)


def match(descriptors: torch.Tensor) -> torch.Tensor:
    first, second = descriptors.half() / 512
    forward, backward = nearest(first @ second.T), nearest(second @ first.T)
    return torch.where(backward[forward] == torch.arange(COUNT, device="cuda"), forward, -1)


def main() -> None:
    torch.manual_seed(1)
    seen = torch.rand(COUNT, LENGTH) + 0.1 * torch.rand(2, COUNT, LENGTH)
    descriptors = (512 * seen / seen.norm(dim=2, keepdim=True)).round().byte()
    result = measure("PyTorch", as_graph(match, descriptors), descriptors,
                     lambda found: float((found != torch.arange(COUNT)).float().mean()))
    print_beside_opticl("match-features", [result])


if __name__ == "__main__":
    main()
