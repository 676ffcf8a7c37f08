"""Photographs of hills with houses, trees and a pond, cast ray by ray. It shares nothing with opticl's simulator."""
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

ORIGIN = np.array([600_000, 5_000_000])
CELL, SIDE, CORNER = 0.125, 1600, np.array([-50, -90])
WIDTH, HEIGHT, FOCAL = 400, 300, 330


def noise(seed, side=SIDE):
    white = np.random.default_rng(seed).normal(size=(side, side)).astype("f4")
    texture = sum(cv2.GaussianBlur(white, (0, 0), sigma) * sigma for sigma in (1.6, 4, 12))
    return texture / texture.std()


def hills(x, y):
    return 100 + 5 * np.sin(x / 21 + 1) + 4 * np.cos(y / 26 + x / 47) + 0.05 * x


class Landscape:
    """Its maps have x along their rows, in cells of CELL metres from CORNER."""

    def __init__(self, seed=1, objects=True, pond=None, tower=None):
        random = np.random.default_rng(seed)
        y, x = np.indices((SIDE, SIDE)) * CELL + CORNER[::-1, None, None]
        self.top, self.texture, self.pond = hills(x, y), noise(seed), pond
        sites = np.mgrid[-30:130:24, -60:90:24].reshape(2, -1).T + random.uniform(-4, 4, (49, 2))
        for index, (east, north) in enumerate(sites if objects else []):
            turn, size = random.uniform(0, 3), random.uniform([4, 3, 4], [8, 5, 8])
            u = (x - east) * np.cos(turn) + (y - north) * np.sin(turn)
            v = (y - north) * np.cos(turn) - (x - east) * np.sin(turn)
            house = np.where((abs(u) < size[0]) & (abs(v) < size[1]), size[2] + 2 - 0.5 * abs(v), -99)
            crown = 1 - (u * u + v * v) / size[1] ** 2
            tree = np.where(crown > 0, 3 + size[2] * np.sqrt(abs(crown)), -99)
            self.top = np.maximum(self.top, hills(east, north) + (house if index % 2 else tree))
        if tower:
            self.top[np.maximum(abs(x - tower[0]), abs(y - tower[1])) < 3] = hills(*tower[:2]) + tower[2]

    def at(self, values, x, y, order=0):
        return ndimage.map_coordinates(values, [(y - CORNER[1]) / CELL, (x - CORNER[0]) / CELL], order=order,
                                       mode="nearest")

    def in_pond(self, x, y, margin=0):
        return np.hypot(x - self.pond[0], y - self.pond[1]) < self.pond[2] - margin

    def photograph(self, place, seed):
        rows, columns = np.indices((HEIGHT, WIDTH)).reshape(2, -1)
        across, up = (columns - (WIDTH - 1) / 2) / FOCAL, ((HEIGHT - 1) / 2 - rows) / FOCAL
        depth = np.full(rows.shape, place[2] - self.top.max())
        for step in 0.5, 0.05:
            going = np.arange(len(depth))
            while len(going):
                ahead = depth[going] + step
                going = going[place[2] - ahead > self.at(self.top, place[0] + ahead * across[going],
                                                         place[1] + ahead * up[going])]
                depth[going] += step
        x, y = place[0] + depth * across, place[1] + depth * up
        # Walls differ from floor to floor.
        lift = place[2] - depth - self.at(self.top, x + 0.06 * across, y + 0.06 * up)
        grey = self.at(self.texture, x + np.where(abs(lift) > 1, lift, 0), y, 1)
        if self.pond:
            grey = np.where(self.in_pond(x, y), self.at(noise(100 + seed), x, y, 1), grey)
        return (120 + 25 * grey + np.random.default_rng(seed).normal(0, 1.5, len(x))).reshape(HEIGHT, WIDTH)

    def fly(self, places, exposure=lambda index, picture: picture):
        """Gives the words of a dem command."""
        rows = []
        for index, place in enumerate(places):
            picture = exposure(index, self.photograph(place, index))
            cv2.imwrite(f"{index}.png", picture.clip(1, 255).astype("u1"))
            rows.append(f"{index}.png {place[0] + ORIGIN[0]} {place[1] + ORIGIN[1]} {place[2]} 0 0 0\n")
        Path("cameras.txt").write_text("".join(rows))
        return ["dem", "cameras.txt", "--focal-length", FOCAL / 100, "--pixel-size", 10, "--crs", "EPSG:32632"]


def block(columns, rows):
    return [(25 * column, 35 * row, 185) for row in range(rows) for column in range(columns)]
