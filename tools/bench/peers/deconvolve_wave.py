"""Times `deconvolve-wave` beside the same wave model in PyTorch.

The peer convolves by products of spectra inside a CUDA graph, as the fastest published programs do. Its error is the
share of beads that it does not find.
"""

import torch
from common import as_graph, measure, print_beside_opticl
from deconvolve import PADDED, SIDE, VIEWS, richardson_lucy, through

PLANES, OVERSAMPLE, REACH, SAMPLES = 21, 3, 6, 32
NA, INDEX, MAGNIFICATION, PITCH, WAVELENGTH, FOCAL_LENGTH = 0.5, 1.33, 20, 125.0, 0.52, 2500.0


def response(depth: float) -> torch.Tensor:
    """(voxel, view, lenslet row, lenslet column), by Debye's integral and each lenslet's Fourier transform."""
    widest = torch.asin(torch.tensor(NA / INDEX)).item()
    angles = (torch.arange(256.0, device="cuda") + 0.5) / 256 * widest
    wave_number = 2 * torch.pi * INDEX / WAVELENGTH
    pupil = angles.cos().sqrt() * angles.sin() * torch.exp(1j * wave_number * depth * (1 - angles.cos()))
    inside = (torch.arange(SAMPLES, device="cuda") + 0.5) / SAMPLES - 0.5
    places = (torch.arange(-REACH, REACH + 1, device="cuda")[:, None] + inside).flatten()
    on_sensor = (torch.arange(2 * VIEWS, device="cuda") + 0.5 - VIEWS) / 2 / VIEWS
    turns = torch.exp(-2j * torch.pi * PITCH**2 / (WAVELENGTH * FOCAL_LENGTH) * inside[:, None] * on_sensor)
    offsets = (torch.arange(OVERSAMPLE) + 0.5) / OVERSAMPLE - 0.5
    voxels = []
    for y, x in torch.cartesian_prod(offsets, offsets).tolist():
        radius = torch.hypot(places[:, None] - y, places - x) * PITCH / MAGNIFICATION
        field = (torch.special.bessel_j0(wave_number * radius[..., None] * angles.sin()) * pupil).sum(-1)
        light = torch.einsum("aybx,yv,xu->vuab", field.view(2 * REACH + 1, SAMPLES, -1, SAMPLES), turns, turns).abs()**2
        voxels.append(light.reshape(VIEWS, 2, VIEWS, 2, *light.shape[2:]).sum((1, 3)).flatten(0, 1) / light.sum())
    return torch.stack(voxels)


def main() -> None:
    light = torch.cat([response(depth) for depth in torch.linspace(-50, 50, PLANES).tolist()])
    white = light.sum((0, 2, 3))
    light = light[:, white > 0.03 * white.max()]
    phases = torch.fft.fftfreq(PADDED, device="cuda")[:, None] * torch.arange(-REACH, REACH + 1, device="cuda")
    turns = torch.exp(-2j * torch.pi * phases)
    forward = torch.einsum("ya,xb,pvab->yxvp", turns, turns[:PADDED // 2 + 1], light + 0j).flatten(0, 1).contiguous()
    backward = forward.mH.resolve_conj().contiguous()
    torch.manual_seed(1)
    away = torch.cat([torch.arange(7), torch.arange(14, PLANES)])[torch.randint(14, (17, 17))]
    voxels = away * OVERSAMPLE**2 + torch.randint(OVERSAMPLE**2, (17, 17))
    beads = torch.zeros(len(light), SIDE, SIDE)
    beads[:, 4::8, 4::8].scatter_(0, voxels[None], 1000)
    views = through(forward, beads.cuda()).clamp(min=0)
    peer = as_graph(lambda source: richardson_lucy(source, forward, backward), views)
    result = measure("PyTorch", peer, views.cpu(),
                     lambda found: float((found[:, 4::8, 4::8].argmax(0) != voxels).float().mean()))
    print_beside_opticl("deconvolve-wave", [result])


if __name__ == "__main__":
    main()
