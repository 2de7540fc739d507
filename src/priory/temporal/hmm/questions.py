"""What a hidden Markov model can be asked."""

from typing import TYPE_CHECKING, Any

from priory.core.numbers import read_count
from priory.core.table import Table
from priory.data.frames import check_backend
from priory.data.matching import Missing
from priory.temporal.beliefs import Beliefs, StatePath
from priory.temporal.hmm import forward_backward as filtering
from priory.temporal.hmm import prediction
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import smooth_states
from priory.temporal.hmm.intake import read_readings
from priory.temporal.hmm.particles import filter_particles
from priory.temporal.hmm.results import by_sequence, sample_frame
from priory.temporal.hmm.tracker import HMMTracker
from priory.temporal.hmm.viterbi import best_paths
from priory.temporal.particles.swarm import Particles, read_method

if TYPE_CHECKING:
    from priory.display.worked import Worked


class HMMQuestions:
    """Each question takes one sequence, or a list of them and then gives a result for each."""

    initial_table: Table
    transition: Table
    _model: HMMArrays

    def filter(
        self, observations: Any, method: Particles | None = None, *, missing: Missing = None
    ) -> Any:
        """`Beliefs`: the state at each step, given the readings up to it."""
        readings = read_readings(self._model.sensors, observations, missing)
        if method is not None:
            sampled = filter_particles(self._model, readings, read_method(method))
            return readings.sequences.answer(sampled)
        beliefs = filtering.filter_states(self._model, readings)
        return by_sequence(Beliefs, self._model.state, readings, *beliefs)

    def smooth(self, observations: Any, *, missing: Missing = None) -> Any:
        """`Beliefs`: the state at each step, given all the readings."""
        readings = read_readings(self._model.sensors, observations, missing)
        beliefs = smooth_states(self._model, readings)
        return by_sequence(Beliefs, self._model.state, readings, *beliefs)

    def viterbi(self, observations: Any, *, missing: Missing = None) -> Any:
        """The likeliest path: its `.states`, and its `.log_probability` with the readings."""
        readings = read_readings(self._model.sensors, observations, missing)
        paths = best_paths(self._model, readings)
        return by_sequence(StatePath, self._model.state, readings, *paths)

    def explain_filter(self, observations: Any, *, missing: Missing = None) -> "Worked":
        """Elapse, observe and normalise at each step of `filter`, in exact fractions."""
        from priory.temporal.hmm.worked import explain_filter

        readings = read_readings(self._model.sensors, observations, missing)
        return explain_filter(self._model, self.initial_table, self.transition, readings)

    def explain_viterbi(self, observations: Any, *, missing: Missing = None) -> "Worked":
        """The trellis of `viterbi`, with its back-pointers."""
        from priory.temporal.hmm.worked import explain_viterbi

        readings = read_readings(self._model.sensors, observations, missing)
        return explain_viterbi(self._model, self.initial_table, self.transition, readings)

    def log_likelihood(self, observations: Any, *, missing: Missing = None) -> float:
        """Of the readings, summed over sequences; -inf if they are impossible."""
        readings = read_readings(self._model.sensors, observations, missing, streamed=True)
        return filtering.log_likelihood(self._model, readings)

    def forecast(self, observations: Any = (), steps: int = 1, *, missing: Missing = None) -> Any:
        """The state at each of the next steps and, in `.readings`, what each sensor will read."""
        steps = read_count(steps, "steps")
        readings = read_readings(self._model.sensors, observations, missing, streamed=True)
        beliefs, logs = filtering.last_beliefs(self._model, readings)
        return prediction.forecasts(self._model, readings, beliefs, logs, steps)

    def sample(self, steps: int, *, seed: int | None = None, backend: str | None = None) -> Any:
        """A run of the model, as a frame with the column `State` and each sensor's."""
        steps, backend = read_count(steps, "steps"), check_backend(backend)
        return sample_frame(self._model, *prediction.draw(self._model, steps, seed), backend)

    def tracker(self, *, missing: Missing = None) -> HMMTracker:
        """An online filter, which starts at `initial`."""
        return HMMTracker(self._model, missing)
