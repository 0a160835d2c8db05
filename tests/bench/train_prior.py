"""train_prior.py PICTURES WEIGHTS CHECKPOINTS [--share S]

Trains the four networks of engine/restoration/learnt on the PNG files in PICTURES and on drawn
ones, and writes them to WEIGHTS. Run again, it goes on from its last checkpoint.
"""
import argparse
import dataclasses
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter
from torch import Tensor
from torch.nn import functional as F

PATCH, BATCH = 96, 8
CHANNELS = (32, 64, 64)  # At a half, a quarter and an eighth of the resolution.
ENDS = 16  # Channels in and out.
# Residual blocks on the way down, at the bottom, and on the way up.
LUMA_BLOCKS, CHROMA_BLOCKS = (1, 1, 2, 1, 2), (0, 0, 1, 1, 1)

DCT = torch.tensor([[math.sqrt((1 if k == 0 else 2) / 8) * math.cos(math.pi * (x + 0.5) * k / 8)
                     for x in range(8)] for k in range(8)])
FREQUENCY = torch.arange(8)[:, None] + torch.arange(8)
NOISE_SUBBANDS = ((2, 3), (4, 5), (6, 8), (9, 14))
STEP_SUBBANDS = ((0, 1), (2, 4), (5, 14))
STEP_SHARE = 0.25  # Brings a quantisation step near the size of its error.
OPPONENT = torch.tensor([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / torch.tensor([[3], [2], [6]]).sqrt()
YCC = torch.tensor([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5],
                    [0.5, -0.418688, -0.081312]])
# ITU-T T.81, annex K.
LUMA_TABLE = torch.tensor([
    16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55, 14, 13, 16, 24, 40, 57, 69, 56,
    14, 17, 22, 29, 51, 87, 80, 62, 18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113,
    92, 49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99.0]).view(8, 8)
CHROMA_TABLE = F.pad(torch.tensor([[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99],
                                   [47, 66, 99, 99.0]]), (0, 4, 0, 4), value=99)

Random = np.random.Generator


class Network(torch.nn.Module):
    """The U-Net of engine/restoration/learnt/network.h."""

    def __init__(self, blocks: tuple[int, ...]) -> None:
        super().__init__()
        self.blocks = blocks
        fine, middle, coarse = CHANNELS
        # Each layer's outputs, taps a side, inputs and first gain, in the order of use.
        shapes = [(fine, 3, ENDS, 1.0)]
        links = [(middle, 2, fine, 1.0), (coarse, 2, middle, 1.0), (4 * middle, 1, coarse, 0.5),
                 (4 * fine, 1, middle, 0.5), (ENDS, 3, fine, 0.05)]
        for count, width, link in zip(blocks, (fine, middle, coarse, middle, fine), links):
            shapes += count * [(width, 3, width, 1.2), (width, 3, width, 0.2)] + [link]
        self.sides = [side for _, side, _, _ in shapes]
        self.matrices = torch.nn.ParameterList(
            gain * torch.randn(out, side * side * into) / math.sqrt(side * side * into)
            for out, side, into, gain in shapes)

    def forward(self, planes: Tensor, levels: Tensor) -> Tensor:
        """The changes to the first two of three planes, from four levels at half the size."""
        means = F.avg_pool2d(F.pad(F.avg_pool2d(planes, 2), (1, 1, 1, 1), "replicate"), 3, 1)
        detail = F.pixel_unshuffle(planes, 2) - means.repeat_interleave(4, 1)
        x = torch.cat([detail, levels.expand(-1, -1, *detail.shape[2:])], 1)
        layers = iter(zip(self.matrices, self.sides))

        def convolve(x: Tensor) -> Tensor:
            matrix, side = next(layers)
            kernel = matrix.bfloat16().view(len(matrix), side, side, -1).permute(0, 3, 1, 2)
            return F.conv2d(x, kernel, stride=2 if side == 2 else 1, padding=side // 3)

        x = convolve(x.to(torch.bfloat16, memory_format=torch.channels_last))
        skipped = []
        for stage, count in enumerate(self.blocks):
            for _ in range(count):
                x = x + convolve(convolve(x).relu_())
            if stage < 2:
                skipped.append(x)
            x = convolve(x)
            if stage in (2, 3):
                batch, _, height, width = x.shape
                cells = x.permute(0, 2, 3, 1).reshape(batch, height, width, 2, -1).transpose(2, 3)
                x = cells.reshape(batch, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
                x = x + skipped.pop()
        return F.pixel_shuffle(x[:, :8].float().contiguous(), 2)

    def export(self, path: Path) -> None:
        """Half floats, by layer, tap, input and output."""
        path.write_bytes(b"".join(matrix.detach().T.numpy().astype("<f2").tobytes()
                                  for matrix in self.matrices))


def grating(random: Random, side: int) -> np.ndarray:
    """Bent stripes or checks, from -1 to 1."""
    y, x = np.mgrid[:side, :side].astype(np.float32)
    angle, period = random.uniform(0, np.pi), 2.4 * 6 ** random.random()
    bends = Image.fromarray(random.normal(0, random.uniform(0, 14), (5, 5)).astype(np.float32))
    bend = np.asarray(bends.resize((side, side), Image.Resampling.BICUBIC))
    waves = [np.sin(2 * np.pi / period * (x * np.cos(turn) + y * np.sin(turn) + bend))
             for turn in [angle, angle + np.pi / 2][:1 + int(random.random() < 0.3)]]
    return np.tanh(random.uniform(0.7, 1 + period / 4) * np.sum(waves, 0))


def drawing(random: Random, photograph: np.ndarray, side: int = 256) -> np.ndarray:
    """Shapes, spots, thin lines and stripes, on a part of a photograph or on one colour."""
    base = Image.fromarray(photograph).resize((2 * side, 2 * side))
    if random.random() < 0.4:
        base = base.resize((1, 1)).resize(base.size)
    pen = ImageDraw.Draw(base, "RGBA")
    for _ in range(int(10 * 20 ** random.random())):
        tone = np.clip(random.uniform(0, 255) + random.normal(0, 25, 3), 0, 255).astype(int)
        colour = (*tone.tolist(), int(255 * 0.1 ** random.random()))
        centre, size = random.uniform(0, 2 * side, 2), 2 * 80 ** random.random()
        corners = [tuple(centre + random.normal(0, 2 * size, 2)) for _ in range(3)]
        kind = random.integers(3)
        if kind == 0:
            pen.ellipse([*(centre - size), *(centre + size)], colour)
        elif kind == 1:
            pen.polygon(corners, colour)
        else:
            pen.line([tuple(centre + random.normal(0, 150, 2)), *corners[:2]], colour,
                     int(random.integers(1, 6)))
    soft = base.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.6))).reduce(2)
    picture = np.asarray(soft, np.float32).copy()
    for _ in range(random.integers(5)):
        region = Image.new("1", (side, side))
        ImageDraw.Draw(region).polygon(random.uniform(-60, side + 60, 8).tolist(), 1)
        stripes = 1 + 0.5 * 0.12 ** random.random() * grating(random, side)
        picture *= np.where(np.asarray(region), stripes, 1)[..., None]
    return picture.clip(0, 255).round().astype(np.uint8)


class Pictures:
    def __init__(self, folder: Path) -> None:
        random = np.random.default_rng(0)
        files = sorted(folder.glob("*.png"))
        if not files:
            raise SystemExit(f"{folder} has no PNG files")
        self.pictures: list[np.ndarray] = []
        weights = []
        for path in files:
            whole = Image.open(path).convert("RGB")
            # Reduced pictures are sharper than a camera's own, so enlarged ones count too.
            for scale, weight in ((1, 3), (0.7, 1), (1.3, 2), (1.7, 1)):
                size = max(PATCH, int(scale * whole.width)), max(PATCH, int(scale * whole.height))
                self.pictures.append(np.asarray(whole.resize(size, Image.Resampling.LANCZOS)))
                weights.append(weight * (0.4 if path.name.startswith("screen") else 1))
            for _ in range(5):
                self.pictures.append(drawing(random, np.asarray(whole)))
                weights.append(0.25)
        self.chances = np.array(weights) / sum(weights)

    def patch(self, random: Random) -> np.ndarray:
        """Flat patches teach little, so most of them are drawn again."""
        while True:
            picture = self.pictures[random.choice(len(self.pictures), p=self.chances)]
            y, x = (random.integers(size - PATCH + 1) for size in picture.shape[:2])
            patch = picture[y:y + PATCH, x:x + PATCH]
            if patch[::4, ::4, 1].std() > 25 * random.random() - 5:
                break
        patch = np.rot90(patch, int(random.integers(4)))[::random.choice((1, -1))]
        return patch[..., ::random.choice((1, -1))].transpose(2, 0, 1).astype(np.float32)

    def batch(self, random: Random) -> Tensor:
        """With faint grain, as most originals have."""
        patches = torch.from_numpy(np.stack([self.patch(random) for _ in range(BATCH)]))
        grain = each(random.uniform(-2, 2, BATCH).clip(0)) * torch.randn(BATCH, 1, PATCH, PATCH)
        return (patches + grain).contiguous()


def each(values: np.ndarray) -> Tensor:
    """One number for each patch."""
    return torch.tensor(values, dtype=torch.float32).view(-1, 1, 1, 1)


def to_blocks(planes: Tensor) -> Tensor:
    return DCT @ planes.unfold(2, 8, 8).unfold(3, 8, 8) @ DCT.T


def from_blocks(blocks: Tensor) -> Tensor:
    return (DCT.T @ blocks @ DCT).transpose(3, 4).flatten(4).flatten(2, 3)


def subband_means(tables: Tensor, subbands: tuple[tuple[int, int], ...]) -> Tensor:
    return torch.stack([tables[:, (FREQUENCY >= first) & (FREQUENCY <= last)].mean(1)
                        for first, last in subbands], 1)[..., None, None]


def mix(matrix: Tensor, colours: Tensor) -> Tensor:
    return torch.einsum("ij,bjyx->biyx", matrix, colours)


def add_noise(random: Random, clean: Tensor, brightness: Tensor,
              sigma: Tensor) -> tuple[Tensor, Tensor]:
    """Gaussian noise, some of it correlated or growing with the brightness, and its levels."""
    noise, levels = torch.randn_like(clean), torch.ones(BATCH, 4, 1, 1)
    radius = torch.fft.fftfreq(PATCH)[:, None] ** 2 + torch.fft.rfftfreq(PATCH) ** 2
    for index in np.flatnonzero(random.random(BATCH) < 0.2):
        blur = torch.exp(-2 * (np.pi * random.uniform(0.2, 1.2)) ** 2 * radius)
        response = blur * (1 + random.uniform(-10, 20) ** 2 / 10 * radius) + random.random() ** 3
        own = torch.fft.irfft2(torch.fft.rfft2(noise[index]) * response)[None]
        own /= own.std()
        noise[index] = own[0]
        levels[index] = subband_means(to_blocks(own).square().mean((1, 2, 3)),
                                      NOISE_SUBBANDS)[0].sqrt()
    power = each(random.uniform(0, 0.7, BATCH) * (random.random(BATCH) < 0.2))
    gain = (brightness.clamp(0) / 128 + 0.03) ** power
    gain /= gain.square().mean((1, 2, 3), keepdim=True).sqrt()
    return clean + sigma * gain * noise, sigma * levels * F.avg_pool2d(gain, 2)


def change_of(network: Network, planes: list[Tensor], levels: Tensor, count: int) -> Tensor:
    joined = torch.cat(planes, 1)
    return network(F.pad(joined, (0, 0, 0, 0, 0, 3 - joined.shape[1])), levels)[:, :count]


def relative_error(result: Tensor, clean: Tensor, unit: Tensor) -> Tensor:
    """The root mean square of each patch, so that neither easy nor hard ones prevail."""
    return (((result - clean) / unit).square().mean((1, 2, 3)) + 0.01).sqrt().mean()


def noise_loss(random: Random, colours: Tensor, luma: Network, chroma: Network | None) -> Tensor:
    sigma = each(np.exp(random.triangular(np.log(1.2), np.log(24), np.log(75), BATCH)))
    clean, brightness = mix(OPPONENT, colours), colours.mean(1, keepdim=True)
    if chroma is None:
        noisy, levels = add_noise(random, brightness, brightness, sigma)
        return relative_error(noisy + change_of(luma, [noisy], levels, 1), brightness, sigma)
    noisy, levels = add_noise(random, clean, brightness, sigma)
    with torch.no_grad():
        guide = noisy[:, :1] + change_of(luma, [noisy[:, :1]], levels, 1)
    result = noisy[:, 1:] + change_of(chroma, [noisy[:, 1:], guide], levels, 2)
    return relative_error(result, clean[:, 1:], sigma)


class Compressed:
    """Planes as a JPEG file holds them."""

    def __init__(self, clean: Tensor, tables: Tensor, factors: tuple[int, int] = (1, 1)) -> None:
        self.factors, self.steps = factors, tables[:, None, None, None]
        self.levels = (to_blocks(F.avg_pool2d(clean, factors)) / self.steps).round()
        steps = STEP_SHARE / subband_means(1 / tables, STEP_SUBBANDS)
        self.condition = torch.cat([steps, steps[:, :1] * (sum(factors) - 2) / 2], 1)
        small = from_blocks(self.levels * self.steps)
        first = F.interpolate(small, scale_factor=factors, mode="bilinear")
        lack = small - F.avg_pool2d(first, factors)
        self.plain = first + F.interpolate(lack, scale_factor=factors, mode="bilinear")

    def signs(self) -> Tensor:
        """The picture of a step for each level but the mean that is not zero, with its sign."""
        return STEP_SHARE * from_blocks(self.levels.sign() * self.steps * (FREQUENCY > 0))

    def project(self, planes: Tensor) -> Tensor:
        """Onto the quantisation intervals."""
        distance = to_blocks(F.avg_pool2d(planes, self.factors)) / self.steps - self.levels
        excess = distance - distance.clamp(-0.5, 0.5)
        excess = 0.9 * excess + 0.1 * excess.detach()  # Some gradient leads back inside.
        return planes - F.interpolate(from_blocks(excess * self.steps), scale_factor=self.factors)


def tables_for(random: Random, standard: Tensor, quality: np.ndarray) -> Tensor:
    """libjpeg's tables, and some that are flatter or steeper, as other encoders' are."""
    scale = each(np.where(quality < 50, 50 / quality, 2 - quality / 50))[:, 0]
    slope = each(np.where(random.random(BATCH) < 0.2, random.uniform(0, 1.3, BATCH), 1))[:, 0]
    return (scale * 16 * (standard / 16) ** slope).round().clamp(1, 255)


def jpeg_loss(random: Random, colours: Tensor, luma: Network, chroma: Network | None) -> Tensor:
    quality = np.where(random.random(BATCH) < 0.5, 6 * 8 ** random.random(BATCH),
                       random.uniform(20, 98, BATCH))
    clean = mix(YCC, colours)
    clean[:, 0] -= 128
    stored = Compressed(clean[:, :1], tables_for(random, LUMA_TABLE, quality))
    with torch.set_grad_enabled(chroma is None):
        change = change_of(luma, [stored.plain, stored.signs()], stored.condition, 1)
        result = stored.project(stored.plain + change)
    clean = clean[:, :1] if chroma is None else clean[:, 1:]
    if chroma is not None:
        factors = ((2, 2), (1, 1), (1, 2), (2, 1))[random.choice(4, p=(0.7, 0.16, 0.1, 0.04))]
        stored = Compressed(clean, tables_for(random, CHROMA_TABLE, quality), factors)
        change = change_of(chroma, [stored.plain, result], stored.condition, 2)
        result = stored.project(stored.plain + change)
    before = (stored.plain - clean).square().mean((1, 2, 3), keepdim=True)
    return relative_error(result, clean, (before + 0.02 * stored.condition[:, :1] ** 2).sqrt())


@dataclasses.dataclass
class Course:
    name: str
    loss: Callable[[Random, Tensor, Network, Network | None], Tensor]
    steps: int
    start: str | None = None  # The network whose weights it begins with.
    guide: str | None = None  # For chroma, the network that cleans the luma.


COURSES = (Course("noise_luma", noise_loss, 24000),
           Course("jpeg_luma", jpeg_loss, 12000, start="noise_luma"),
           Course("noise_chroma", noise_loss, 8000, guide="noise_luma"),
           Course("jpeg_chroma", jpeg_loss, 6000, start="noise_chroma", guide="jpeg_luma"))
LEARNING_RATE = 1.5e-3
CHECKPOINT_STEPS = 500


def train(course: Course, steps: int, pictures: Pictures, done: dict[str, Network],
          checkpoint: Path) -> Network:
    seed = COURSES.index(course)
    torch.manual_seed(seed)
    network = Network(CHROMA_BLOCKS if course.guide else LUMA_BLOCKS)
    if course.start:
        network.load_state_dict(done[course.start].state_dict())
    optimizer = torch.optim.Muon(network.parameters(), weight_decay=0.03,
                                 adjust_lr_fn="match_rms_adamw")
    first = 0
    if checkpoint.exists():
        first, weights, momenta = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimizer.load_state_dict(momenta)
    luma, chroma = (done[course.guide], network) if course.guide else (network, None)
    losses, began = [], time.monotonic()
    for step in range(first, steps):
        random = np.random.default_rng([seed, step])
        torch.manual_seed(int(random.integers(2 ** 62)))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
        loss = course.loss(random, pictures.batch(random), luma, chroma)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            torch.save((step + 1, network.state_dict(), optimizer.state_dict()),
                       checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)
            print(f"{course.name} {step + 1}/{steps}: loss {np.mean(losses):.4f}, "
                  f"{time.monotonic() - began:.0f} s", flush=True)
            losses.clear()
    return network


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("pictures", "weights", "checkpoints"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--share", type=float, default=1, help="of each course's steps")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # So that the weights do not depend on the number of cores.
    torch.set_flush_denormal(True)
    arguments.checkpoints.mkdir(parents=True, exist_ok=True)
    pictures = Pictures(arguments.pictures)
    done: dict[str, Network] = {}
    for course in COURSES:
        done[course.name] = train(course, round(arguments.share * course.steps), pictures, done,
                                  arguments.checkpoints / f"{course.name}.pt")
        done[course.name].export(arguments.weights / f"{course.name}.f16")


if __name__ == "__main__":
    main()
