"""Times `features` beside SIFT as CUDA kernels in a graph, on a like picture of spots that is halved first too.

Its error is the share of the spots that were not found, or not described as their turned twins were. It gives each
feature one direction, and keeps the strongest features without spreading them over the picture.
"""

import math
from pathlib import Path

import cupy
import torch
from common import as_graph, launch, measure, print_beside_opticl

WIDTH, HEIGHT, COUNT, ROOM = 4000, 3000, 8000, 1 << 16
GAUSSIANS, FIRST_SIGMA, SHORTEST_SIDE, TILE = 6, 1.6, 24, 32
CELL = WIDTH // 52
SIGMA, ROWS, COLUMNS = CELL / 14, HEIGHT // CELL, WIDTH // CELL // 2 * 2
SOURCE = Path(__file__).with_suffix(".cu").read_text()


def blur_weights(level: int) -> torch.Tensor:
    """From the level before, or from the half pixel of the picture."""
    sigma = math.sqrt((FIRST_SIGMA * 2**(level / 3))**2 - (FIRST_SIGMA * 2**((level - 1) / 3) if level else 0.5)**2)
    reach = math.ceil(3.5 * sigma)
    return torch.softmax(-torch.arange(-reach, reach + 1, device="cuda")**2 / (2 * sigma**2), 0)


class Sift:
    def __init__(self) -> None:
        self.weights = [blur_weights(level) for level in range(GAUSSIANS)]
        self.blurs = [f"blur<{len(each) // 2}>" for each in self.weights]
        module = cupy.RawModule(code=SOURCE, options=("--use_fast_math",), name_expressions=self.blurs)
        self.kernel = module.get_function
        count = int(math.log2(HEIGHT / SHORTEST_SIDE))
        self.octaves = [torch.empty(GAUSSIANS, HEIGHT >> i, WIDTH >> i, device="cuda") for i in range(1, count + 1)]
        self.places = torch.tensor([[each.data_ptr(), each.shape[2], each.shape[1]] for each in self.octaves]).cuda()

    def __call__(self, picture: torch.Tensor) -> torch.Tensor:
        """Each feature's x and y, and its descriptor."""
        found, count = torch.zeros(ROOM, 5, device="cuda"), torch.zeros(1, dtype=torch.int32, device="cuda")
        grey = torch.empty_like(self.octaves[0][0])
        launch(self.kernel("halve"), (-(-WIDTH // 512), HEIGHT // 2), (256,), picture, WIDTH // 2, grey)
        for index, octave in enumerate(self.octaves):
            height, width = octave.shape[1:]
            across = -(-width // TILE)
            if index > 0:
                octave[0] = self.octaves[index - 1][3, :2 * height:2, :2 * width:2]
            for level in range(index > 0, GAUSSIANS):
                launch(self.kernel(self.blurs[level]), (across, -(-height // TILE)), (TILE, 8),
                       octave[level - 1] if level else grey, width, height, self.weights[level], octave[level])
            launch(self.kernel("find_extrema"), (across, -(-height // 8)), (TILE, 8), octave, width, height, index,
                   ROOM, count, found)
        result = torch.zeros(COUNT, 130, device="cuda")
        launch(self.kernel("describe"), (COUNT,), (128,), self.places, found[found[:, 4].topk(COUNT).indices], result)
        return result


def spot_field() -> tuple[torch.Tensor, torch.Tensor]:
    """The picture and its spots' middles. The right half has the left half's spots, each turned by a right angle."""
    torch.manual_seed(1)
    fractions = torch.rand(2, ROWS, COLUMNS, 1, 1)
    steps = torch.arange(CELL) - CELL / 2
    x, y = torch.broadcast_tensors((steps + fractions[0]) / SIGMA, (steps[:, None] + fractions[1]) / SIGMA)
    is_turned = torch.arange(COLUMNS)[:, None, None] >= COLUMNS // 2
    offsets = torch.complex(x, y) * torch.where(is_turned, -1j, 1)
    look = 4.2 * torch.exp(2j * torch.pi * torch.rand(ROWS, COLUMNS // 2, 1, 1)).repeat(1, 2, 1, 1)
    spot, shadow, mark = (torch.exp(-(offsets - at).abs()**2 / 2) for at in (0, 3.5, look))
    light = 60 + 170 * spot - 50 * shadow + 30 * mark
    picture = torch.full((HEIGHT, WIDTH, 3), 60.0)
    picture[:ROWS * CELL, :COLUMNS * CELL] = light.transpose(1, 2).reshape(ROWS * CELL, -1, 1)
    cells = torch.cartesian_prod(torch.arange(ROWS), torch.arange(COLUMNS)).flip(1)
    return picture.round().byte(), (cells + 0.5) * CELL - fractions.flatten(1).T


def share_missed(found: torch.Tensor, middles: torch.Tensor) -> float:
    distances, rows = torch.cdist(middles.double(), found[:, :2].double()).min(1)
    descriptors = torch.where(distances[:, None] < 0.15 * SIGMA, found[rows, 2:], torch.nan).reshape(ROWS, 2, -1, 128)
    return 1 - float(((descriptors[:, 0] - descriptors[:, 1]).norm(dim=2) < 90).float().mean())


def main() -> None:
    picture, middles = spot_field()
    result = measure("CUDA graph", as_graph(Sift(), picture), picture, lambda found: share_missed(found, middles))
    print_beside_opticl("features", [result])


if __name__ == "__main__":
    main()
