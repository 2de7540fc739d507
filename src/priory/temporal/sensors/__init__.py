"""What a hidden state gives off: a file for each kind of sensor."""

from priory.temporal.sensors.base import Sensor
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.custom import LogLikelihoods
from priory.temporal.sensors.gaussian import Gaussian
from priory.temporal.sensors.poisson import Poisson

__all__ = ["Categorical", "Gaussian", "LogLikelihoods", "Poisson", "Sensor"]
