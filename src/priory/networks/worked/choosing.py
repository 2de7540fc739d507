"""Which worked solution answers a network's question."""

from collections.abc import Sequence
from typing import Any

from priory.core.findings import Findings
from priory.display.worked import Worked
from priory.inference.exact.elimination import Elimination
from priory.inference.exact.enumeration import Enumeration
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import Method, check_method
from priory.networks.worked import bayes_rule
from priory.networks.worked.question import Question
from priory.runtime.errors import ModelError


def explain(
    question: Question, method: Method[Any] | None, samples: Any, uniforms: Any, state: Any
) -> Worked:
    """The solution by this method, or else by the one that suits the question."""
    if samples is not None and (uniforms is not None or state is not None):
        raise ModelError("samples= are finished draws. Give them without uniforms= or state=.")
    is_replay = samples is not None or uniforms is not None
    if is_replay or state is not None or not isinstance(method, Elimination | Enumeration | None):
        return _by_sampling(question, method, samples, uniforms, state)
    if isinstance(method, Enumeration):
        from priory.networks.worked.enumeration import explain_enumeration

        return explain_enumeration(question)
    if method is None and bayes_rule.is_bayes_rule(question):
        return bayes_rule.explain_bayes(question)
    from priory.networks.worked.elimination import explain_elimination

    return explain_elimination(question, method or Elimination())


def explain_probability(question: Question, method: Method[Any] | None) -> Worked:
    """The probability of the findings: one product if they fix all that it depends on."""
    from priory.networks.worked.elimination import explain_elimination

    if not question.findings:
        raise ModelError("There is nothing to explain. Give some findings, or name a variable.")
    if not isinstance(method, Elimination | None):
        raise ModelError("The probability of the evidence is explained by Elimination alone.")
    if method is None and bayes_rule.is_assignment(question):
        return bayes_rule.explain_assignment(question)
    return explain_elimination(question, method or Elimination())


def explain_mixed(
    network: Factorisation,
    findings: Findings,
    targets: Sequence[int],
    method: Method[Any] | None,
    samples: Any = None,
    uniforms: Any = None,
    state: Any = None,
) -> Worked:
    """In a network with continuous variables: by conditioning, if the question has any."""
    assert isinstance(network, Network)
    if set(network.continuous).isdisjoint([*findings, *targets]):
        place = {v: place for place, v in enumerate(network.discrete)}
        own = {place[v]: finding for v, finding in findings.items()}
        question = Question(network.discrete_part or network, own, [place[v] for v in targets])
        if not targets:
            return explain_probability(question, method)
        return explain(question, method, samples, uniforms, state)
    if any(option is not None for option in (method, samples, uniforms, state)):
        raise ModelError(
            "With continuous variables the steps are those of conditioning. Name no method."
        )
    from priory.networks.worked.conditioning import explain_conditioning

    return explain_conditioning(network, findings, targets)


def _by_sampling(
    question: Question, method: Method[Any] | None, samples: Any, uniforms: Any, state: Any
) -> Worked:
    from priory.inference.sampling.methods import Gibbs, LikelihoodWeighting, Rejection
    from priory.networks.worked.gibbs import explain_gibbs_step
    from priory.networks.worked.gibbs_run import explain_chains, explain_run
    from priory.networks.worked.sampling import explain_sampling

    if state is not None and not isinstance(method, Gibbs | None):
        raise ModelError("state= is where Gibbs sampling starts. Use it with method=Gibbs().")
    if uniforms is not None and (state is not None or isinstance(method, Gibbs)):
        # A default burn-in is longer than any run that is worked by hand.
        burn_in = getattr(method, "burn_in", 0)
        return explain_run(question, 1, None, uniforms, state, None, burn_in, may_skip_burn_in=True)
    if state is not None:
        return explain_gibbs_step(question, state)
    if isinstance(method, Rejection | LikelihoodWeighting | None):
        return explain_sampling(question, method or Rejection(), samples, uniforms)
    if samples is not None or uniforms is not None:
        raise ModelError(
            "samples= and uniforms= go with Rejection() or LikelihoodWeighting(), and uniforms= "
            "with Gibbs() too."
        )
    if not isinstance(method, Gibbs):
        check_method(method)
        raise ModelError(f"There is no worked solution by {type(method).__name__}.")
    return explain_chains(question, method)
