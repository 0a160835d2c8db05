"""A function for each job. generate.py writes this file from the protos."""
from typing import Any, Literal, Mapping, Optional, Sequence, Union

from .client import Client, solve
from .request import Input
from .results import Result, Watcher

Inputs = Union[Input, Sequence[Input]]

__all__ = ["denoise", "mrf", "label", "grabcut", "dejpeg", "deblur", "superres", "reconstruct",
           "stereo", "flow", "register"]


def denoise(
    image: Input,
    *,
    sigma: Optional[float] = None,
    prior: Optional[Literal[
        "tv", "tv-anisotropic", "dct", "nonlocal", "tikhonov", "huber", "smooth-l1", "tgv", "lp",
        "l0", "truncated-quadratic", "geman-mcclure", "hebert-leahy", "charbonnier",
        "geman-reynolds", "haar", "daubechies", "dct-l1", "pca", "learnt"]] = None,
    lambda_: Optional[float] = None,
    solver: Optional[Literal[
        "primal-dual", "shrinkage", "splitting", "admm", "fista", "artur", "legend", "gnc",
        "mean-field", "labels"]] = None,
    tolerance: Optional[float] = None,
    max_iterations: Optional[int] = None,
    delta: Optional[float] = None,
    power: Optional[float] = None,
    anisotropic: Optional[bool] = None,
    separate_channels: Optional[bool] = None,
    synthesis: Optional[bool] = None,
    reweightings: Optional[int] = None,
    l_curve: Optional[int] = None,
    noise: Optional[Literal["gaussian", "impulse", "poisson", "speckle", "rician"]] = None,
    gain: Optional[float] = None,
    looks: Optional[float] = None,
    mask: Optional[Input] = None,
    volume: Optional[bool] = None,
    levels: Optional[int] = None,
    label_solver: Optional[Literal[
        "auto", "trws", "maxflow", "expansion", "swap", "bp", "sum-product", "icm", "annealing",
        "lifting", "qpbo"]] = None,
    strength: Optional[float] = None,
    baseline: Optional[float] = None,
    speckle_form: Optional[Literal["intensity", "amplitude", "decibels", "complex"]] = None,
    keep_known: Optional[bool] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Remove noise from an image.

    Args:
        image: The noisy image: grey, colour or many bands. An alpha channel is kept as it is.
        sigma: The noise's standard deviation in the image's units, at least 0. Below the estimate
            it scales the noise model, and above it adds white noise. Default: estimated.
        prior: The regulariser. Default: the best for photographs, now learnt where it suits the
            noise, else dct or nonlocal; but tv with lambda, tolerance or max_iterations.
        lambda_: The prior's weight in the image's units, at least 0; more is smoother. Default:
            from sigma.
        solver: The method. Default: the fastest that fits.
        tolerance: Stop at this relative duality gap or, without a bound, change of energy; 1e-6 to
            1. Default: 1e-2, 1e-3 or 1e-5 by effort.
        max_iterations: The most iterations of each stage, at least 1. Default: 10000 where there is
            a bound, else by effort.
        delta: The scale of an edge in the image's units, above 0. Default: from the noise.
        power: The exponent of lp, between 0 and 1. Default: 0.5.
        anisotropic: Charge the difference along each axis on its own, in place of the gradient's
            length.
        separate_channels: Charge each channel on its own. Default: the channels of a pixel share
            one norm.
        synthesis: Seek sparse coefficients that add up to the image, in place of an image with
            sparse coefficients.
        reweightings: Solve again so many times, 0 to 10, with less weight on what was large.
            Default: 1 for frames, else 0.
        l_curve: Sweep this many weights, 3 to 64, return the L-curve and, without `lambda`, use its
            corner. Default: no sweep.
        noise: The kind of noise. Default: gaussian.
        gain: For Poisson noise, the value of one count, above 0. Default: estimated.
        looks: For speckle, the number of looks, 0.5 to 1e6. Default: estimated.
        mask: Not zero at the pixels that are missing, which are filled in. Default: none is.
        volume: The image is an array of slices x rows x columns [x channels]. A TIFF's pages always
            are.
        levels: For the solver labels, the number of grey levels, 2 to 256. Default: 64.
        label_solver: For the solver labels, the discrete method. Default: auto.
        strength: Multiplies the deviation of the whole noise model, 0 to 10; more is smoother.
            Default: 1.
        baseline: For Poisson noise, the value at which the variance is 0: the camera's offset, less
            its read noise's variance over the gain. -1e30 to 1e30. Default: estimated.
        speckle_form: For speckle, what the values are. The result has the same form, but complex
            values give amplitudes. Default: intensity.
        keep_known: Inpaint: only the pixels of `mask` change. Default: the others are denoised too.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("denoise", locals())


def mrf(
    unary: Input,
    pairwise: Optional[Input] = None,
    weights: Optional[Input] = None,
    edges: Optional[Input] = None,
    *,
    neighbors: Optional[int] = None,
    initial: Optional[Input] = None,
    solver: Optional[Literal[
        "auto", "trws", "maxflow", "expansion", "swap", "bp", "sum-product", "icm", "annealing",
        "lifting", "qpbo"]] = None,
    max_iterations: Optional[int] = None,
    tolerance: Optional[float] = None,
    change_rate: Optional[float] = None,
    temperature: Optional[float] = None,
    start_temperature: Optional[float] = None,
    end_temperature: Optional[float] = None,
    cooling: Optional[Literal["geometric", "linear", "logarithmic"]] = None,
    truncate_moves: Optional[bool] = None,
    isotropic: Optional[bool] = None,
    pairwise_shape: Optional[Literal["potts", "linear", "quadratic"]] = None,
    truncation: Optional[float] = None,
    weight: Optional[float] = None,
    label_costs: Optional[Sequence[float]] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Minimise your own discrete energy on a grid or a graph.

    Args:
        unary: Costs of L labels: H x W x L, D x H x W x L for a volume, or N x L with `edges`.
            Required.
        pairwise: L x L, as an array or a text matrix; its row is the label of the edge's first end.
            Or T x L x L: a matrix for each direction, or for each edge in the order of `weights`.
            Or one of the words potts, linear and quadratic, which a client sends as
            `pairwise_shape`. Required, in one of those ways.
        weights: Edge weights, of either sign: H x W x 2 (right, down) or x 4 (also down-right,
            down-left), D x H x W x 3 (right, down, next slice), x 9 or x 13, or one for each of
            `edges`. Or one number, which a client sends as `weight`. Default: all 1.
        edges: E x 2 node numbers, from 0, as an array or a text matrix. Default: the grid's edges.
        neighbors: 4 or 8 for an image, 6, 18 or 26 for a volume. Default: as `weights` has it, else
            4 or 6.
        initial: Labels to start from, one a node. Default: the solver's own start.
        solver: The method. Default: auto.
        max_iterations: The most iterations of each stage, at least 1; annealing's number of sweeps.
            Default: by effort.
        tolerance: Stop at this relative gap to the lower bound, 0 to 1. Default: by effort.
        change_rate: ICM stops when a sweep changes at most this share of the labels, 0 to 1.
            Default: 0.
        temperature: Confidence and sum-product use probabilities exp(-E / temperature); above 0.
            Default: 1.
        start_temperature: Annealing's first temperature, in units of cost, above 0. Default: from
            the costs.
        end_temperature: Annealing's last temperature, in units of cost, above 0. Default: from the
            costs.
        cooling: Annealing's schedule. Default: geometric.
        truncate_moves: Run expansion or swap on a matrix that it does not fit; moves are then no
            longer exact.
        isotropic: For lifting: each level set pays its Euclidean length, not its length along the
            axes.
        pairwise_shape: The matrix by name, in place of `pairwise`. Default: none.
        truncation: The most that a linear or quadratic matrix charges, before the weight; above 0.
            Default: no limit.
        weight: Multiplies every edge's cost; within +-1e100. Default: 1.
        label_costs: What each label costs once if any node has it: one number for all, or L, each 0
            to 1e100. Default: 0.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("mrf", locals())


def label(
    bands: Inputs,
    *,
    classes: Optional[int] = None,
    train: Optional[Input] = None,
    model: Optional[Mapping[str, Any]] = None,
    mask: Optional[Input] = None,
    no_data: Optional[float] = None,
    volume: Optional[bool] = None,
    likelihood: Optional[Literal["gaussian", "sar", "fusion", "crf", "student", "ensemble"]] = None,
    components: Optional[int] = None,
    covariance: Optional[Literal["auto", "separate", "shared"]] = None,
    looks: Optional[float] = None,
    proportions: Optional[Sequence[float]] = None,
    learn_proportions: Optional[bool] = None,
    prior: Optional[Literal["potts", "none", "contrast", "learnt"]] = None,
    adjacency: Optional[Input] = None,
    weight: Optional[float] = None,
    l_curve: Optional[int] = None,
    neighbors: Optional[int] = None,
    initial: Optional[Input] = None,
    solver: Optional[Literal[
        "auto", "trws", "maxflow", "expansion", "swap", "bp", "sum-product", "icm", "annealing",
        "lifting", "qpbo"]] = None,
    max_iterations: Optional[int] = None,
    tolerance: Optional[float] = None,
    change_rate: Optional[float] = None,
    temperature: Optional[float] = None,
    start_temperature: Optional[float] = None,
    end_temperature: Optional[float] = None,
    cooling: Optional[Literal["geometric", "linear", "logarithmic"]] = None,
    truncate_moves: Optional[bool] = None,
    isotropic: Optional[bool] = None,
    probabilities: Optional[Input] = None,
    logits: Optional[bool] = None,
    validate: Optional[Input] = None,
    gain_degree: Optional[int] = None,
    speckle_form: Optional[Literal["intensity", "amplitude", "decibels", "complex"]] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Give each pixel a class.

    Args:
        bands: Images of one size; every channel of each is a band, up to 256 in all. Transparent
            pixels are left out.
        classes: Learn this many classes by EM, 1 to 255; they are numbered from 1 by rising mean.
        train: Learn the classes from this mask's values, 1 to 65535, or from its colours; 0 is no
            label.
        model: Apply these classes, such as those that an earlier job returned.
        mask: Label only the pixels where this is not 0. Default: all.
        no_data: Leave out pixels with this value in any band; it may be nan. Default: none.
        volume: Each input is slices x rows x columns [x channels]; or several 2-D inputs are the
            slices of one. A TIFF's pages always are.
        likelihood: The classes' model. Default: student for `classes`, ensemble for `train`.
        components: Gaussians for each trained class, 1 to 16. Default: up to 5, by its number of
            examples.
        covariance: Whether classes learnt by EM share a covariance. Default: auto.
        looks: The SAR image's number of looks, above 0. Default: estimated.
        proportions: The classes' prior probabilities, in the order of their labels, each above 0.
            Default: chosen from the data for student and ensemble, else equal.
        learn_proportions: Take the proportions from the training mask or from EM. EM without a
            spatial prior always does.
        prior: What a boundary costs. Default: the model's, else potts, or learnt for crf, or
            contrast for `probabilities`.
        adjacency: A symmetric classes x classes matrix of boundary costs, as an array or text; inf
            keeps two classes apart. Default: 1 off the diagonal.
        weight: The cost of a unit of boundary in nats, at least 0. Default: chosen from the data.
        l_curve: Sweep this many weights, 3 to 64, return the L-curve and, without `weight`, use its
            corner. Default: no sweep.
        neighbors: 4 or 8 for an image, 6, 18 or 26 for a volume. Default: 4 or 6.
        initial: Labels to start the solver from. Default: the solver's own start.
        solver: The method. Default: auto.
        max_iterations: The most iterations of each stage, at least 1; annealing's number of sweeps.
            Default: by effort.
        tolerance: Stop at this relative gap to the lower bound, 0 to 1. Default: by effort.
        change_rate: ICM stops when a sweep changes at most this share of the labels, 0 to 1.
            Default: 0.
        temperature: Confidence and sum-product use probabilities exp(-E / temperature); above 0.
            Default: 1.
        start_temperature: Annealing's first temperature, in units of cost, above 0. Default: from
            the costs.
        end_temperature: Annealing's last temperature, in units of cost, above 0. Default: from the
            costs.
        cooling: Annealing's schedule. Default: geometric.
        truncate_moves: Run expansion or swap on a matrix that it does not fit; moves are then no
            longer exact.
        isotropic: For lifting: each level set pays its Euclidean length, not its length along the
            axes.
        probabilities: Another classifier's probabilities or logits to regularise, with the classes
            as the last or the first axis, or one plane for the second of two classes. They are
            labelled from 1, and the bands guide the edges.
        logits: Whether `probabilities` holds logits. Default: unless its values can be
            probabilities.
        validate: True labels, as in `train`, to measure the result against; training pixels are not
            counted. Default: none.
        gain_degree: The degree of the polynomial that is the log of a smooth gain across the image,
            0 (none) to 4. Default: the model's; for student `classes`, 2 if the image shows a gain;
            else 0.
        speckle_form: How radar bands stand for intensity. They are turned into amplitudes, and the
            likelihood then defaults to sar. Default: amplitude.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("label", locals())


def grabcut(
    image: Input,
    *,
    box: Optional[tuple[int, int, int, int]] = None,
    scribbles: Optional[Input] = None,
    previous: Optional[Input] = None,
    weight: Optional[float] = None,
    components: Optional[int] = None,
    rounds: Optional[int] = None,
    neighbors: Optional[int] = None,
    solver: Optional[Literal[
        "auto", "trws", "maxflow", "expansion", "swap", "bp", "sum-product", "icm", "annealing",
        "lifting", "qpbo"]] = None,
    max_iterations: Optional[int] = None,
    tolerance: Optional[float] = None,
    change_rate: Optional[float] = None,
    temperature: Optional[float] = None,
    start_temperature: Optional[float] = None,
    end_temperature: Optional[float] = None,
    cooling: Optional[Literal["geometric", "linear", "logarithmic"]] = None,
    truncate_moves: Optional[bool] = None,
    isotropic: Optional[bool] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Cut an object out of its background.

    Args:
        image: Grey, colour or up to 16 bands.
        box: The object lies inside it and nears each side; X1 and Y1 are left out. Default: the
            whole image.
        scribbles: Strokes that the result obeys: 1 on the background, 2 on the object, 0 elsewhere;
            or blue on the background and green on the object, with red for either. Default: none.
        previous: An earlier result to refine, not 0 on the object. Default: none.
        weight: The cost in nats of a unit of boundary through flat colour, 0 to 1e6. Default: a
            tenth of the box's side in pixels, or 60 without a box.
        components: Gaussians for the object and for the background, 1 to 16. Default: 5.
        rounds: The most turns of cutting and refitting, at least 0. Default: 2, 4 or 12 by effort.
        neighbors: 4 or 8. Default: 8.
        solver: The method. Default: auto.
        max_iterations: The most iterations of each stage, at least 1; annealing's number of sweeps.
            Default: by effort.
        tolerance: Stop at this relative gap to the lower bound, 0 to 1. Default: by effort.
        change_rate: ICM stops when a sweep changes at most this share of the labels, 0 to 1.
            Default: 0.
        temperature: Confidence and sum-product use probabilities exp(-E / temperature); above 0.
            Default: 1.
        start_temperature: Annealing's first temperature, in units of cost, above 0. Default: from
            the costs.
        end_temperature: Annealing's last temperature, in units of cost, above 0. Default: from the
            costs.
        cooling: Annealing's schedule. Default: geometric.
        truncate_moves: Run expansion or swap on a matrix that it does not fit; moves are then no
            longer exact.
        isotropic: For lifting: each level set pays its Euclidean length, not its length along the
            axes.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("grabcut", locals())


def dejpeg(
    image: Input,
    *,
    strength: Optional[float] = None,
    solver: Optional[Literal[
        "primal-dual", "shrinkage", "splitting", "admm", "fista", "artur", "legend", "gnc",
        "mean-field", "labels"]] = None,
    prior: Optional[Literal[
        "tv", "tv-anisotropic", "dct", "nonlocal", "tikhonov", "huber", "smooth-l1", "tgv", "lp",
        "l0", "truncated-quadratic", "geman-mcclure", "hebert-leahy", "charbonnier",
        "geman-reynolds", "haar", "daubechies", "dct-l1", "pca", "learnt"]] = None,
    lambda_: Optional[float] = None,
    tolerance: Optional[float] = None,
    max_iterations: Optional[int] = None,
    delta: Optional[float] = None,
    power: Optional[float] = None,
    anisotropic: Optional[bool] = None,
    separate_channels: Optional[bool] = None,
    synthesis: Optional[bool] = None,
    reweightings: Optional[int] = None,
    l_curve: Optional[int] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Decode a JPEG file without its blocks and ringing.

    Args:
        image: A baseline or progressive JPEG file: grey, colour or CMYK; or any grey or RGB image
            of 0 to 255 that was one. The result is grey or RGB, 0 to 255.
        strength: Scales the noise that the file's tables imply, 0 to 10; more is smoother. Default:
            1.
        solver: The method. Default: the fastest that fits.
        prior: The regulariser. Default: haar for a drawing, else learnt; dct at the fast effort.
        lambda_: The prior's weight, above 0; more is smoother. Default: from the noise.
        tolerance: Stop when the energy changes by less than this share, 1e-6 to 1. Default: 1e-2,
            1e-3 or 1e-5 by effort.
        max_iterations: The most iterations of each stage, at least 1. Default: by effort.
        delta: The scale of an edge in the image's units, above 0. Default: from the noise.
        power: The exponent of lp, between 0 and 1. Default: 0.5.
        anisotropic: Charge the difference along each axis on its own, in place of the gradient's
            length.
        separate_channels: Charge each channel on its own. Default: the channels of a pixel share
            one norm.
        synthesis: Seek sparse coefficients that add up to the image, in place of an image with
            sparse coefficients.
        reweightings: Solve again so many times, 0 to 10, with less weight on what was large.
            Default: 1 for frames, else 0.
        l_curve: Sweep this many weights, 3 to 64, return the L-curve and, without `lambda`, use its
            corner. Default: no sweep.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("dejpeg", locals())


def deblur(
    image: Input,
    kernel: Optional[Input] = None,
    *,
    gaussian: Optional[float] = None,
    disc: Optional[float] = None,
    motion: Optional[tuple[float, float]] = None,
    sigma: Optional[float] = None,
    lambda_: Optional[float] = None,
    solver: Optional[Literal[
        "primal-dual", "shrinkage", "splitting", "admm", "fista", "artur", "legend", "gnc",
        "mean-field", "labels"]] = None,
    prior: Optional[Literal[
        "tv", "tv-anisotropic", "dct", "nonlocal", "tikhonov", "huber", "smooth-l1", "tgv", "lp",
        "l0", "truncated-quadratic", "geman-mcclure", "hebert-leahy", "charbonnier",
        "geman-reynolds", "haar", "daubechies", "dct-l1", "pca", "learnt"]] = None,
    tolerance: Optional[float] = None,
    max_iterations: Optional[int] = None,
    delta: Optional[float] = None,
    power: Optional[float] = None,
    anisotropic: Optional[bool] = None,
    separate_channels: Optional[bool] = None,
    synthesis: Optional[bool] = None,
    reweightings: Optional[int] = None,
    l_curve: Optional[int] = None,
    grid: Optional[tuple[int, int]] = None,
    volume: Optional[bool] = None,
    gamma: Optional[float] = None,
    noise: Optional[Literal["gaussian", "impulse", "poisson", "speckle", "rician"]] = None,
    psf: Optional[Literal["widefield", "confocal"]] = None,
    aperture: Optional[float] = None,
    wavelength: Optional[float] = None,
    refractive_index: Optional[float] = None,
    gain: Optional[float] = None,
    baseline: Optional[float] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Undo a known blur.

    Args:
        image: The blurred image: grey, colour or many bands. An alpha channel is kept as it is.
        kernel: The image of one bright point, as a picture or a text matrix of up to 129 a side. It
            is scaled to a sum of 1.
        gaussian: A Gaussian blur of this standard deviation in pixels, 0.1 to 18.
        disc: A defocus blur of this radius in pixels, 0.5 to 64.
        motion: A straight motion blur: its length in pixels, and its angle anticlockwise from the x
            axis.
        sigma: The noise's standard deviation in the image's units, at least 0. Default: estimated.
        lambda_: The prior's weight in the image's units, above 0; more is smoother. Default: from
            sigma.
        solver: The method. Default: the fastest that fits.
        prior: The regulariser. Default: learnt for flat pictures of 1 or 3 channels; else, and at
            the fast effort, dct.
        tolerance: Stop when the energy changes by less than this share, 1e-6 to 1. Default: 1e-2,
            1e-3 or 1e-5 by effort.
        max_iterations: The most iterations of each stage, at least 1. Default: by effort.
        delta: The scale of an edge in the image's units, above 0. Default: from the noise.
        power: The exponent of lp, between 0 and 1. Default: 0.5.
        anisotropic: Charge the difference along each axis on its own, in place of the gradient's
            length.
        separate_channels: Charge each channel on its own. Default: the channels of a pixel share
            one norm.
        synthesis: Seek sparse coefficients that add up to the image, in place of an image with
            sparse coefficients.
        reweightings: Solve again so many times, 0 to 10, with less weight on what was large.
            Default: 1 for frames, else 0.
        l_curve: Sweep this many weights, 3 to 64, return the L-curve and, without `lambda`, use its
            corner. Default: no sweep.
        grid: `kernel` is a mosaic of kernels, each for the centre of its cell of the image.
            Default: one kernel.
        volume: The image is an array of slices x rows x columns [x channels]. A TIFF's pages always
            are. The kernel may then be one too.
        gamma: The blur acted on the values raised to this power, 1 to 3. Default: 2.2 for a
            photograph that fits it better, else 1.
        noise: Gaussian, or poisson, which keeps the result from falling below 0. Default: gaussian,
            but poisson with `psf`.
        psf: Computes the point spread function of this microscope, in place of a kernel. It needs
            `aperture`, `wavelength` and the voxel size, in micrometres unless the file names a
            unit.
        aperture: The objective's numerical aperture, from 0.05 to below `refractive_index`.
        wavelength: Of the emitted light in nanometres, 200 to 2000.
        refractive_index: Of the immersion medium and the sample, 1 to 2. Default: 1 up to an
            aperture of 0.95, 1.333 up to 1.27, and else 1.515.
        gain: For Poisson noise, the value of one count, above 0. Default: estimated.
        baseline: For Poisson noise, the value at which the variance is 0: the camera's offset, less
            its read noise's variance over the gain. -1e30 to 1e30. Default: estimated.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("deblur", locals())


def superres(
    frames: Inputs,
    *,
    scale: Optional[int] = None,
    blur: Optional[float] = None,
    shifts: Optional[Input] = None,
    sigma: Optional[float] = None,
    prior: Optional[Literal[
        "tv", "tv-anisotropic", "dct", "nonlocal", "tikhonov", "huber", "smooth-l1", "tgv", "lp",
        "l0", "truncated-quadratic", "geman-mcclure", "hebert-leahy", "charbonnier",
        "geman-reynolds", "haar", "daubechies", "dct-l1", "pca", "learnt"]] = None,
    lambda_: Optional[float] = None,
    solver: Optional[Literal[
        "primal-dual", "shrinkage", "splitting", "admm", "fista", "artur", "legend", "gnc",
        "mean-field", "labels"]] = None,
    tolerance: Optional[float] = None,
    max_iterations: Optional[int] = None,
    delta: Optional[float] = None,
    power: Optional[float] = None,
    anisotropic: Optional[bool] = None,
    separate_channels: Optional[bool] = None,
    synthesis: Optional[bool] = None,
    reweightings: Optional[int] = None,
    l_curve: Optional[int] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Merge shifted frames into one larger image.

    Args:
        frames: 1 to 256 images or pages of one size, which may differ by perspective and local
            motion. The result shows the first one's field of view.
        scale: The result is so many times as wide and high, 1 to 8. Default: 2.
        blur: The optics' Gaussian blur, as a standard deviation in the result's pixels, 0 to 8.
            Default: 0.
        shifts: A row (x, y) for each frame, whose pixel p shows the first frame's p + (x, y).
            Default: the motion is estimated.
        sigma: The noise's standard deviation in the image's units, at least 0. Default: estimated.
        prior: The regulariser. Default: learnt for at least scale^2 frames of 1 or 3 channels;
            else, and at the fast effort, dct.
        lambda_: The prior's weight, above 0; more is smoother. Default: from the noise.
        solver: The method. Default: the fastest that fits.
        tolerance: Stop when the energy changes by less than this share, 1e-6 to 1. Default: 1e-2,
            1e-3 or 1e-5 by effort.
        max_iterations: The most iterations of each stage, at least 1. Default: by effort.
        delta: The scale of an edge in the image's units, above 0. Default: from the noise.
        power: The exponent of lp, between 0 and 1. Default: 0.5.
        anisotropic: Charge the difference along each axis on its own, in place of the gradient's
            length.
        separate_channels: Charge each channel on its own. Default: the channels of a pixel share
            one norm.
        synthesis: Seek sparse coefficients that add up to the image, in place of an image with
            sparse coefficients.
        reweightings: Solve again so many times, 0 to 10, with less weight on what was large.
            Default: 1 for frames, else 0.
        l_curve: Sweep this many weights, 3 to 64, return the L-curve and, without `lambda`, use its
            corner. Default: no sweep.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("superres", locals())


def reconstruct(
    image: Input,
    *,
    modality: Optional[Literal["ct", "mri", "pet"]] = None,
    angles: Optional[tuple[float, float, float]] = None,
    angle_list: Optional[Input] = None,
    size: Optional[int] = None,
    allow_negative: Optional[bool] = None,
    mask: Optional[Input] = None,
    layout: Optional[Literal["corner", "shifted", "centered"]] = None,
    sigma: Optional[float] = None,
    prior: Optional[Literal[
        "tv", "tv-anisotropic", "dct", "nonlocal", "tikhonov", "huber", "smooth-l1", "tgv", "lp",
        "l0", "truncated-quadratic", "geman-mcclure", "hebert-leahy", "charbonnier",
        "geman-reynolds", "haar", "daubechies", "dct-l1", "pca", "learnt"]] = None,
    lambda_: Optional[float] = None,
    solver: Optional[Literal[
        "primal-dual", "shrinkage", "splitting", "admm", "fista", "artur", "legend", "gnc",
        "mean-field", "labels"]] = None,
    tolerance: Optional[float] = None,
    max_iterations: Optional[int] = None,
    delta: Optional[float] = None,
    power: Optional[float] = None,
    anisotropic: Optional[bool] = None,
    separate_channels: Optional[bool] = None,
    synthesis: Optional[bool] = None,
    reweightings: Optional[int] = None,
    l_curve: Optional[int] = None,
    flats: Optional[Input] = None,
    darks: Optional[Input] = None,
    rotation_axis: Optional[float] = None,
    order: Optional[Literal["detectors-first", "angles-first"]] = None,
    values: Optional[Literal["line-integrals", "counts"]] = None,
    keep_rings: Optional[bool] = None,
    source_distance: Optional[float] = None,
    detector_distance: Optional[float] = None,
    detector_pitch: Optional[float] = None,
    maps: Optional[Input] = None,
    allow_misfit: Optional[bool] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Reconstruct a slice from CT, MRI or PET data.

    Args:
        image: A sinogram, or projections as angles x rows x detectors; or k-space as [slices x]
            rows x columns [x coils], complex or with a last axis of 2.
        modality: Required.
        angles: The views' angles in degrees, without STOP. Default: evenly spaced over a half or a
            full turn, as the data show.
        angle_list: In place of `angles`: one angle for each view, as an array or text.
        size: The side of the result of CT or PET, at most the number of detectors. Default: that
            number.
        allow_negative: Let the result of CT fall below 0.
        mask: For MRI, not zero where k-space was sampled. Default: where k-space is not zero.
        layout: For MRI, how k-space is arranged. Default: told from the data.
        sigma: The noise's standard deviation in the image's units, at least 0. Default: estimated.
        prior: The regulariser. Default: tv, but none for parallel-beam CT at the fast effort.
        lambda_: The prior's weight, above 0; more is smoother. Default: from the noise.
        solver: The method. Default: the fastest that fits.
        tolerance: Stop when the energy changes by less than this share, 1e-6 to 1. Default: 1e-2,
            1e-3 or 1e-5 by effort.
        max_iterations: The most iterations of each stage, at least 1. Default: by effort.
        delta: The scale of an edge in the image's units, above 0. Default: from the noise.
        power: The exponent of lp, between 0 and 1. Default: 0.5.
        anisotropic: Charge the difference along each axis on its own, in place of the gradient's
            length.
        separate_channels: Charge each channel on its own. Default: the channels of a pixel share
            one norm.
        synthesis: Seek sparse coefficients that add up to the image, in place of an image with
            sparse coefficients.
        reweightings: Solve again so many times, 0 to 10, with less weight on what was large.
            Default: 1 for frames, else 0.
        l_curve: Sweep this many weights, 3 to 64, return the L-curve and, without `lambda`, use its
            corner. Default: no sweep.
        flats: For CT, counts without the sample: one frame or several, which are averaged. Default:
            the level of the open beam in the scan.
        darks: For CT, counts without the beam, shaped like `flats`. Default: 0.
        rotation_axis: Where the rotation axis meets the detector, in detectors from the first one's
            centre; within the detector. Default: estimated for CT, and half the number of
            detectors, rounded down, for PET.
        order: Which axis of a sinogram comes first. A stack is always angles x rows x detectors.
            Default: told from the data.
        values: For CT, what the values are. Default: told from the data.
        keep_rings: For CT, trust every detector. Default: offsets are removed, and dead detectors
            are left out.
        source_distance: For a fan beam, from the source to the rotation axis, in any unit of
            length; above 0. Default: a parallel beam.
        detector_distance: For a fan beam, from the source to the flat detector, in that unit; at
            least `source_distance`. Required with it.
        detector_pitch: The distance between detectors in that unit, above 0. The result is
            attenuation per unit. Default: 1.
        maps: For MRI, the coils' complex sensitivities, shaped like the k-space. Default: estimated
            from its centre.
        allow_misfit: Reconstruct even if the projections contradict each other. Default: they are
            refused, with the likely cause.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("reconstruct", locals())


def stereo(
    left: Input,
    right: Optional[Input] = None,
    *,
    disparities: Optional[tuple[int, int]] = None,
    calibration: Optional[Input] = None,
    model: Optional[Literal["robust", "classic", "planes"]] = None,
    prior: Optional[Literal["potts", "linear", "quadratic"]] = None,
    lambda_: Optional[float] = None,
    truncation: Optional[float] = None,
    cost_power: Optional[int] = None,
    cost_limit: Optional[float] = None,
    contrast: Optional[float] = None,
    contrast_boost: Optional[float] = None,
    solver: Optional[Literal[
        "auto", "trws", "maxflow", "expansion", "swap", "bp", "sum-product", "icm", "annealing",
        "lifting", "qpbo"]] = None,
    max_iterations: Optional[int] = None,
    tolerance: Optional[float] = None,
    change_rate: Optional[float] = None,
    temperature: Optional[float] = None,
    start_temperature: Optional[float] = None,
    end_temperature: Optional[float] = None,
    cooling: Optional[Literal["geometric", "linear", "logarithmic"]] = None,
    truncate_moves: Optional[bool] = None,
    isotropic: Optional[bool] = None,
    focal_length: Optional[float] = None,
    baseline: Optional[float] = None,
    misalignment: Optional[Sequence[float]] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Find the disparity of a rectified pair.

    Args:
        left: Grey or colour. It is rectified, unless the calibration says how to rectify it.
        right: Its partner, of the same size.
        disparities: The disparities to search, both ends included. Default: the calibration's, or
            else estimated.
        calibration: For depth, a cloud or a mesh: Middlebury's or KITTI's calib.txt, or OpenCV's
            YAML, XML or JSON. With OpenCV's distortion and pose, the pair is rectified first.
            Default: none.
        model: The energy. Default: planes, or robust at the fast effort.
        prior: The cost between neighbours. Default: linear.
        lambda_: The weight of the prior between pixels, at least 0; more is smoother. Default: 0
            for planes and at the fast effort, and else from the model.
        truncation: The most that the prior charges, before lambda; at least 0. Default: from the
            model, and none for lifting.
        cost_power: For classic: each channel's difference is raised to this, 1 or 2. Default: 2
            with the quadratic prior, else 1.
        cost_limit: For classic: the most that a pixel pays, at least 0. Default: from the image's
            range.
        contrast: For classic: edges whose root mean square step is below this are stronger.
            Default: 8/255 of the image's range.
        contrast_boost: For classic: by this factor, at least 0. Default: 2.
        solver: The method. Default: auto.
        max_iterations: The most iterations of each stage, at least 1; annealing's number of sweeps.
            Default: by effort.
        tolerance: Stop at this relative gap to the lower bound, 0 to 1. Default: by effort.
        change_rate: ICM stops when a sweep changes at most this share of the labels, 0 to 1.
            Default: 0.
        temperature: Confidence and sum-product use probabilities exp(-E / temperature); above 0.
            Default: 1.
        start_temperature: Annealing's first temperature, in units of cost, above 0. Default: from
            the costs.
        end_temperature: Annealing's last temperature, in units of cost, above 0. Default: from the
            costs.
        cooling: Annealing's schedule. Default: geometric.
        truncate_moves: Run expansion or swap on a matrix that it does not fit; moves are then no
            longer exact.
        isotropic: For lifting: each level set pays its Euclidean length, not its length along the
            axes.
        focal_length: With `baseline`, in place of a calibration: the focal length in pixels, above
            0. The optical axis is then taken to meet the image's centre. Default: none.
        baseline: The distance between the cameras, above 0, in the unit that depth is to have.
            Default: none.
        misalignment: Three numbers: offset, roll and scale. What belongs at (x, y), counted from
            the centre, lies offset + roll x + scale y rows lower in the right image, and is moved
            back. Default: estimated, and zeros for classic.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("stereo", locals())


def flow(
    first: Input,
    second: Optional[Input] = None,
    *,
    model: Optional[Literal["robust", "horn-schunck", "tv-l1", "discrete"]] = None,
    lambda_: Optional[float] = None,
    radius: Optional[int] = None,
    step: Optional[float] = None,
    solver: Optional[Literal[
        "auto", "trws", "maxflow", "expansion", "swap", "bp", "sum-product", "icm", "annealing",
        "lifting", "qpbo"]] = None,
    max_iterations: Optional[int] = None,
    tolerance: Optional[float] = None,
    change_rate: Optional[float] = None,
    temperature: Optional[float] = None,
    start_temperature: Optional[float] = None,
    end_temperature: Optional[float] = None,
    cooling: Optional[Literal["geometric", "linear", "logarithmic"]] = None,
    truncate_moves: Optional[bool] = None,
    isotropic: Optional[bool] = None,
    initial: Optional[Input] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Find the motion between two frames.

    Args:
        first: Grey or colour.
        second: Of the same size.
        model: The energy. Default: robust.
        lambda_: The prior's weight for images scaled to 0..255, 0.001 to 1e6; more is smoother.
            Default: from the model.
        radius: For discrete: u and v take so many steps either way, 1 to 15. Default: 5.
        step: For discrete: the length of a step in pixels, 0.01 to 100. Default: 1.
        solver: The method. Default: auto.
        max_iterations: The most iterations of each stage, at least 1; annealing's number of sweeps.
            Default: by effort.
        tolerance: Stop at this relative gap to the lower bound, 0 to 1. Default: by effort.
        change_rate: ICM stops when a sweep changes at most this share of the labels, 0 to 1.
            Default: 0.
        temperature: Confidence and sum-product use probabilities exp(-E / temperature); above 0.
            Default: 1.
        start_temperature: Annealing's first temperature, in units of cost, above 0. Default: from
            the costs.
        end_temperature: Annealing's last temperature, in units of cost, above 0. Default: from the
            costs.
        cooling: Annealing's schedule. Default: geometric.
        truncate_moves: Run expansion or swap on a matrix that it does not fit; moves are then no
            longer exact.
        isotropic: For lifting: each level set pays its Euclidean length, not its length along the
            axes.
        initial: A flow to refine, in pixels and in a format of the output; it may be off by about
            ten. Not for discrete. Default: robust searches for matches, and the others start from
            no motion.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("flow", locals())


def register(
    fixed: Input,
    moving: Optional[Input] = None,
    *,
    model: Optional[Literal[
        "translation", "rigid", "affine", "projective", "spline", "similarity"]] = None,
    cells: Optional[int] = None,
    fill: Optional[float] = None,
    mask: Optional[Input] = None,
    volume: Optional[bool] = None,
    matrix: Optional[Sequence[float]] = None,
    transform: Optional[Input] = None,
    interpolation: Optional[Literal["smooth", "nearest"]] = None,
    effort: Optional[Literal["fast", "default", "best"]] = None,
    threads: Optional[int] = None,
    seed: Optional[int] = None,
    time_budget: Optional[float] = None,
    priority: Optional[Literal["low", "normal", "high"]] = None,
    axes: Optional[str] = None,
    voxel_size: Optional[tuple[float, float, float]] = None,
    metadata: Optional[Literal["default", "all", "none"]] = None,
    quality: Optional[int] = None,
    request_id: Optional[str] = None,
    dry_run: Optional[bool] = None,
    outputs: Sequence[str] = (),
    rounded: bool = True,
    progress: Optional[Watcher] = None,
    server: Union[str, Client, None] = None,
    deadline: Optional[float] = None,
) -> Result:
    """Align one image with another.

    Args:
        fixed: The image that stays.
        moving: The image to align with it, of any size and channels.
        model: The transform. Default: affine.
        cells: For spline: its cells along the fixed image's longest side, 1 to 24. Default: 10.
        fill: The value beyond the moving image, in its units. Default: its no-data value, else the
            lesser of 0 and its least value.
        mask: Of the fixed image's size: only pixels where it is not 0 are compared. Default: all
            that hold data.
        volume: The first axis of each array counts slices. NIfTI volumes and TIFF stacks need not
            say so. Default: false.
        matrix: The matrix of an earlier summary, to apply to `moving` instead of finding one: 9
            numbers, or 16 for volumes. Default: none.
        transform: The same for an earlier flow output, which holds a spline too. Default: none.
        interpolation: Of the result. Default: smooth.
        effort: Time against quality. Default: default.
        threads: The most threads to use, at least 1; the result does not depend on it. Default:
            all.
        seed: Seeds the random choices, in jobs that make any. Default: 0.
        time_budget: Return the best result so far after this many seconds of solving; above 0.
            Default: no limit.
        priority: The place in the server's queue. Default: normal.
        axes: The axes of the main input, such as TZYX: T is time, Z slices, Y rows, X columns and C
            channels. Default: what the file says.
        voxel_size: The size of the main input's voxels. Default: what the file says, else cubes.
        metadata: What outputs keep of the input's metadata. Default: all but a photograph's
            location.
        quality: Of JPEG and WebP outputs, from 1 to 100. Default: 95 for JPEG, and lossless WebP.
        request_id: Names the job in the server's log and in its answer: up to 128 visible ASCII
            characters. Default: a random one.
        dry_run: Only check the job and estimate its memory, as the summary's `reserved_bytes`;
            solve nothing.
        outputs: Others for `Result.outputs`: arrays, as "edges", or files, as "image.tiff".
        rounded: Give pictures the input's type. Otherwise they are float32, unclipped.
        progress: A function that takes each `Progress`, or a tqdm bar.
        server: HOST:PORT or a `Client`. Default: a server of this process's own.
        deadline: Fail after so many seconds, waiting included. Default: no limit.
    """
    return solve("register", locals())
