"""The claims of the recovery study: those on planted clusters, and the one on real tables."""

from dataclasses import replace

from entrospace.evaluation.claims import Claim
from entrospace.studies.recovery import choices, memberships, visibility


def _restrict_to_planted_data(claim: Claim) -> Claim:
    """Skip a claim on the generator's settings where a sweep has other data."""
    return replace(claim, test=lambda results: None if results.sweep.data else claim.test(results))


# A module's claims are listed in the order of their definition.
_OBJECTS = [*vars(visibility).values(), *vars(memberships).values(), *vars(choices).values()]
_PLANTED = [item for item in _OBJECTS if isinstance(item, Claim) and item.key != "real_tables"]
CLAIMS = [*map(_restrict_to_planted_data, _PLANTED), memberships.evaluate_real_tables]
