from .independence import explain_independence as explain_independence
from .risk import explain_lottery as explain_lottery
from .separation import explain_d_separation as explain_d_separation
from .structure import explain_markov_blanket as explain_markov_blanket
