"""Kalman filters, smoothers and fits against statsmodels, dynamax and filterpy."""

import sys
import warnings
from functools import partial
from itertools import cycle

import jax
import numpy as np
from dynamax.linear_gaussian_ssm import inference as dynamax
from filterpy.kalman import KalmanFilter as FilterPy
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter
from statsmodels.tsa.statespace import kalman_filter, kalman_smoother
from statsmodels.tsa.statespace.structural import UnobservedComponents

import priory as pr
from benchmarks.harness import SHARED, Comparison, seconds

jax.config.update("jax_enable_x64", True)

SIZES = ((1, 1), (2, 1), (4, 2), (10, 5), (20, 10), (26, 1), (30, 15))
STRUCTURES = ((True, None, 300), (False, 4, 200), (True, 7, 1000), (True, 24, 1000))


def random_model(n, m):
    rng = np.random.default_rng(n)
    transition, process, sensor = (rng.normal(size=(size, size)) for size in (n, n, m))
    return pr.Kalman(
        transition=0.95 * transition / np.abs(np.linalg.eigvals(transition)).max(),
        process_noise=process @ process.T / n + 0.1 * np.eye(n),
        observation=rng.normal(size=(m, n)),
        observation_noise=sensor @ sensor.T / m + 0.1 * np.eye(m),
        mean=np.zeros(n),
        covariance=np.eye(n),
    )


def with_priory(model, readings, question):
    result = getattr(model, question)(readings)
    return result.means, result.covariances


def statsmodels_call(model, readings, question):
    """Its compiled recursions alone, with the data bound beforehand and no results object."""
    m, n = model.observation.shape
    peer = kalman_smoother.KalmanSmoother(m, n)
    peer.bind(readings.copy())
    peer["transition"], peer["state_cov"] = model.transition.copy(), model.process_noise.copy()
    peer["design"], peer["obs_cov"] = model.observation.copy(), model.observation_noise.copy()
    peer["selection"] = np.eye(n)
    peer.initialize_known(model.mean.copy(), model.covariance.copy())
    peer.set_smoother_output(kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV)
    if question == "filter":
        peer.set_conserve_memory(kalman_filter.MEMORY_NO_SMOOTHING)

    def call():
        done = peer._filter()
        if question == "filter":
            return np.asarray(done.filtered_state).T, np.asarray(done.filtered_state_cov).T
        done = peer._smooth()
        return np.asarray(done.smoothed_state).T, np.asarray(done.smoothed_state_cov).T

    return call


def dynamax_call(model, readings, question):
    parts = [
        "mean",
        "covariance",
        "transition",
        "process_noise",
        "observation",
        "observation_noise",
    ]
    parameters = dynamax.make_lgssm_params(*(jax.numpy.asarray(getattr(model, p)) for p in parts))

    @jax.jit
    def run(parameters, readings):
        if question == "filter":
            done = dynamax.lgssm_filter(parameters, readings)
            return done.filtered_means, done.filtered_covariances
        done = dynamax.lgssm_smoother(parameters, readings)
        return done.smoothed_means, done.smoothed_covariances

    readings = jax.numpy.asarray(readings)
    return lambda: jax.block_until_ready(run(parameters, readings))


def compare_sequences(question, gaps, sizes, steps, budget):
    # dynamax takes no gaps.
    peers = [statsmodels_call] if gaps else [statsmodels_call, dynamax_call]
    title = f"Kalman {question}, {steps:,} steps, {gaps:.0%} of readings missing"
    with Comparison(title, "statsmodels" if gaps else "Faster of statsmodels, dynamax") as table:
        for n, m in sizes:
            model = random_model(n, m)
            readings = model.sample(steps, seed=0).readings
            readings[np.random.default_rng(0).random(readings.shape) < gaps] = np.nan
            ours = partial(with_priory, model, readings, question)
            calls = [peer(model, readings, question) for peer in peers]
            for call in calls:
                for own, theirs in zip(ours(), call(), strict=True):
                    np.testing.assert_allclose(own, theirs, atol=1e-5)
            fastest = min(seconds(call, budget) for call in calls)
            table.add(f"{n} states, {m} readings", seconds(ours, budget), fastest)


def compare_steps(sizes, budget):
    with Comparison("One online Kalman step", "filterpy") as table:
        for n, m in sizes:
            model, peer = random_model(n, m), FilterPy(n, m)
            peer.F, peer.Q = model.transition, model.process_noise
            peer.H, peer.R = model.observation, model.observation_noise
            readings, tracker = list(model.sample(100, seed=0).readings), model.tracker()
            tracker.step(None)

            def ours(tracker=tracker, readings=cycle(readings)):  # noqa: B008
                return tracker.step(next(readings)).mean

            def theirs(peer=peer, readings=cycle(readings)):  # noqa: B008
                peer.predict()
                peer.update(next(readings))
                return peer.x.ravel()

            for _ in readings:
                np.testing.assert_allclose(ours(), theirs(), atol=1e-8)
            table.add(f"{n} states, {m} readings", seconds(ours, budget), seconds(theirs, budget))


def structural_series(quick):
    """Each case's name, slope, seasons and readings."""
    for name, slope, seasons in (("nile", False, None), ("co2", True, 12))[: 1 if quick else 2]:
        if (path := SHARED / "data" / f"{name}.csv").exists():
            yield name, slope, seasons, np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1]
    for slope, seasons, steps in STRUCTURES[: 1 if quick else None]:
        model = pr.Kalman.structural(slope, seasons)
        shares = [{"level": 0.3, "slope": 0.003, "season": 0.1}.get(x, 0) for x in model.states]
        truth = pr.Kalman(**model.arguments() | {"process_noise": np.diag(shares)})
        name = f"{len(shares)} states, {steps:,} steps"
        yield name, slope, seasons, truth.sample(steps, seed=0).readings[:, 0]


def compare_fits(quick, budget):
    """Both sides build the model, start it exactly diffuse, and give standard errors."""
    with Comparison("Fitting a structural model", "statsmodels") as table:
        for name, slope, seasons, readings in structural_series(quick):

            def ours(slope=slope, seasons=seasons, readings=readings):
                return pr.Kalman.structural(slope, seasons).fit(readings).fit_report.log_likelihood

            def theirs(level="lltrend" if slope else "llevel", seasons=seasons, readings=readings):
                peer = UnobservedComponents(
                    readings, level, seasonal=seasons, use_exact_diffuse=True
                )
                with warnings.catch_warnings(action="ignore"):
                    return peer.fit(disp=False).llf

            assert -1e-6 < ours() - theirs() < 0.05
            table.add(name, seconds(ours, budget), seconds(theirs, budget))


def compare_unscented(axes, steps, budget):
    """A target at constant velocity, read by its distance from each of some beacons."""
    with Comparison(f"Unscented filter, {steps:,} steps", "filterpy") as table:
        for count in axes:
            n, m = 2 * count, count + 1
            move, beacons = np.eye(n) + 0.1 * np.eye(n, k=count), 200 * np.eye(m, count) - 50
            model = pr.NonlinearKalman(
                lambda x, move=move: x @ move.T,
                0.01 * np.eye(n),
                lambda x, at=beacons: np.sqrt(((x[:, None, : len(at) - 1] - at) ** 2).sum(axis=2)),
                np.eye(m),
                np.zeros(n),
                np.eye(n),
            )
            readings = model.sample(steps, seed=0).readings
            theirs = partial(unscented_filterpy, model, move, beacons, readings)

            def ours(model=model, readings=readings):
                return with_priory(model, readings, "filter")

            for own, other in zip(ours(), theirs(redraws=True), strict=True):
                np.testing.assert_allclose(own, other, atol=1e-6)
            table.add(f"{n} states, {m} readings", seconds(ours, budget), seconds(theirs, budget))


def unscented_filterpy(model, move, beacons, readings, redraws=False):
    """It is timed as it comes, and agrees once its points are redrawn to hold the process noise."""
    n, m = len(move), len(beacons)
    points = MerweScaledSigmaPoints(n, alpha=1, beta=2, kappa=0)

    def distances(x):
        return np.sqrt(((x[: m - 1] - beacons) ** 2).sum(axis=1))

    peer = UnscentedKalmanFilter(n, m, 1, distances, lambda x, dt: move @ x, points)
    peer.Q, peer.R = model.process_noise, model.observation_noise
    means, covariances = [], []
    for step, reading in enumerate(readings):
        if step:
            peer.predict()
        if redraws or not step:
            peer.sigmas_f = points.sigma_points(peer.x, peer.P)
        peer.update(reading)
        means.append(peer.x)
        covariances.append(peer.P)
    return means, covariances


def compare_short_sequences(count, budget):
    model = random_model(2, 1)
    readings = np.random.default_rng(0).normal(size=(count, 10, 1))
    with Comparison(f"Kalman, {count:,} sequences of 10 steps", "statsmodels") as table:
        for question in ("filter", "smooth"):

            def ours(question=question):
                (whole,) = getattr(model, question)(readings).end_to_end()
                return whole.means, whole.covariances

            # Its time for one sequence, already bound, stands for each of them.
            one = statsmodels_call(model, readings[0], question)
            np.testing.assert_allclose(ours()[0][:10], one()[0], atol=1e-8)
            table.add(question, seconds(ours, budget), count * seconds(one, budget))


def main(quick=False):
    sizes, steps, budget = (SIZES[2:3], 100, 0) if quick else (SIZES, 5000, 0.3)
    before, pr.settings.compile = pr.settings.compile, "always"
    try:
        for gaps in (0, 0.1):
            for question in ("filter", "smooth"):
                compare_sequences(question, gaps, sizes, steps, budget)
        compare_steps(sizes, budget)
        compare_short_sequences(100 if quick else 100_000, budget)
        compare_fits(quick, budget)
        compare_unscented((2,) if quick else (1, 2, 3, 6), steps // 5, budget)
    finally:
        pr.settings.compile = before


if __name__ == "__main__":
    main("--quick" in sys.argv)
