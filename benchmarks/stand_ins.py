"""A worker program that answers at once, for measuring the coordinator."""

import contextlib
import pickle
import sys

from explore.workers import messages

SLOTS = 512


def answer_instantly():
    """Every game is the same 120 moves, but for a number that keeps pairs distinct."""
    from explore.games.protocol import Outcome
    from explore.workers.jobs import PlayedGame

    def played(job):
        moves = [str(job.seed), *(f"{n % 9 + 1}g{n % 7 + 1}f" for n in range(119))]
        values = [round(0.3 + n / 317, 4) for n in range(120)]
        outcome = Outcome(job.seed % 2, "checkmate")
        return PlayedGame(outcome, moves, values, [17] * 120, [True] * 120, None)

    while True:
        message = pickle.load(sys.stdin.buffer)
        if isinstance(message, messages.Survey):
            messages.send(sys.stdout.buffer, messages.Findings(["cpu"], "fp32"))
        elif isinstance(message, messages.Setup):
            messages.send(sys.stdout.buffer, messages.Ready(SLOTS, 1))
        else:
            for first in range(0, len(message), 4):  # real games end a few at a time
                results = [(number, played(job)) for number, job in message[first : first + 4]]
                messages.send(sys.stdout.buffer, messages.Finished(results, 0))


if __name__ == "__main__":
    with contextlib.suppress(EOFError):  # the coordinator has hung up
        answer_instantly()
