"""The Kalman filter and smoother against statsmodels and dynamax, and a step against filterpy."""

import sys
from functools import partial
from itertools import cycle

import jax
import numpy as np
from dynamax.linear_gaussian_ssm import inference as dynamax
from filterpy.kalman import KalmanFilter as FilterPy
from statsmodels.tsa.statespace import kalman_filter, kalman_smoother

import priory as pr
from benchmarks.harness import Comparison, seconds

jax.config.update("jax_enable_x64", True)

SIZES = ((1, 1), (2, 1), (4, 2), (10, 5), (20, 10), (30, 15))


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


def main(quick=False):
    sizes, steps, budget = (SIZES[2:3], 100, 0) if quick else (SIZES, 5000, 0.3)
    before, pr.settings.compile = pr.settings.compile, "always"
    try:
        for gaps in (0, 0.1):
            for question in ("filter", "smooth"):
                compare_sequences(question, gaps, sizes, steps, budget)
        compare_steps(sizes, budget)
    finally:
        pr.settings.compile = before


if __name__ == "__main__":
    main("--quick" in sys.argv)
