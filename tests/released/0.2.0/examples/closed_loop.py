"""Closes an adaptive-optics loop on simulated moving turbulence, with a simulated mirror and sensor."""
from typing import Any

import numpy as np

import opticl

LENSLETS, PITCH, SAMPLES, SKY = 12, 8, 4, 128
# Places on the pupil, in lenslets.
ALONG = np.arange(LENSLETS * SAMPLES + 1) / SAMPLES
# Actuators at the lenslets' corners push Gaussian bumps, in radians.
BUMPS = np.exp(-1.6 * (ALONG[:, None] - np.arange(LENSLETS + 1)) ** 2)


def in_pupil(places: Any) -> Any:
    return np.hypot(*np.meshgrid(places - LENSLETS / 2, places - LENSLETS / 2)) < LENSLETS / 2


def mirror(commands: Any) -> Any:
    return BUMPS @ np.reshape(commands, (LENSLETS + 1, -1)) @ BUMPS.T


def expose(phase: Any) -> Any:
    """Each spot moves by a third of a pixel for each radian across its lenslet."""
    cells = np.lib.stride_tricks.sliding_window_view(phase, (SAMPLES + 1, SAMPLES + 1))[::SAMPLES, ::SAMPLES]
    rises = (cells[..., -1] - cells[..., 0]).mean(-1), (cells[..., -1, :] - cells[..., 0, :]).mean(-1)
    x, y = (np.exp(-(np.arange(PITCH) - (PITCH - 1) / 2 - rise[..., None] / 3) ** 2 / 2) for rise in rises)
    spots = np.einsum("rc,rcy,rcx->rycx", 1000 * in_pupil(np.arange(LENSLETS) + 0.5), y, x)
    return spots.reshape(LENSLETS * PITCH, -1).astype(np.float32)


def strehl(phase: Any) -> float:
    return float(abs(np.exp(1j * phase[in_pupil(ALONG)]).mean()) ** 2)


def close_loop() -> tuple[float, float]:
    """The Strehl ratio with the loop open, and with it closed."""
    side = len(ALONG)
    screen = opticl.simulate.wavefront(size=SKY, d_over_r0=6 * SKY / side, pupil="square", fft="pease",
                                       outputs=["phase"]).phase
    commands = np.zeros((LENSLETS + 1) ** 2, np.float32)
    reference = expose(mirror(commands))
    step = opticl.plan("loop", reference, reference=reference, pitch=PITCH, cutoff=0.05, gain=0.6, leak=0.01,
                       pokes=[expose(mirror(poke)) for poke in np.eye(len(commands))])
    ratios = []
    for frame in range(2 * (SKY - side)):
        # The wind carries the screen by half a sample in each frame.
        air = (screen[:side, frame // 2:][:, :side] + screen[:side, (frame + 1) // 2:][:, :side]) / 2
        residual = air + mirror(commands)
        step(expose(residual), out=commands)
        ratios.append((strehl(air), strehl(residual)))
    before, after = np.mean(ratios[len(ratios) // 2:], 0)
    return before, after


if __name__ == "__main__":
    print("Strehl ratio: {:.2f} with the loop open, and {:.2f} with it closed".format(*close_loop()))
