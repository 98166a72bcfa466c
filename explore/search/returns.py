"""The λ-return, for the backups of a search and the value targets of training alike."""

from explore.jit import kernel


@kernel
def lambda_return(value: float, opponents_return: float, td_lambda: float) -> float:
    """One ply back: mixes a position's own value with the return of the position after it."""
    return (1 - td_lambda) * value + td_lambda * (1 - opponents_return)
