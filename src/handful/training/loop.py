"""The one training loop."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from handful.errors import TrainingError
from handful.feedback import notice, progress
from handful.models.learned.assembly import copied
from handful.training import checkpoints
from handful.training.checkpoints import Standing, changing
from handful.training.hardware import seed_torch
from handful.training.optimisers import optimisers_for, rate_at
from handful.training.trainee import Trainee

_MOST_CHECKS, _STEPS_TO_A_CHECK = 20, 8
_BLOWN_UP = 1000
_CHECKING_SHARE = 0.1
"""The most of a time budget to spend on validating."""


def run(trainee: Trainee, checkpoint: Path, identity: str, seed: int, seconds: float) -> Standing:
    """Train for the trainee's steps or for these seconds, and leave it at its best.

    A step depends only on the seed and its own number, so a run that carries on from the
    checkpoint ends just as an unbroken one does.
    """
    optimisers, device = optimisers_for(trainee, trainee.recipe), next(trainee.parameters()).device
    standing = Standing(identity)
    if checkpoint.exists():
        standing = checkpoints.restore(checkpoint, identity, trainee, optimisers)
        notice(f"Carrying on from step {standing.step:,}.")
    checks = int(np.clip(trainee.steps // _STEPS_TO_A_CHECK, 2, _MOST_CHECKS))
    # A larger checkpoint is written more rarely.
    interval = 5 + sum(weight.numel() for weight in changing(trainee).values()) / 1e6
    start, saved, checking = time.monotonic() - standing.seconds, standing.seconds, 0.0

    def share_done(steps: float) -> float:
        return min(max(steps / trainee.steps, standing.seconds / seconds), 1)

    with progress("Training", trainee.steps) as advance, _deferring_ctrl_c() as interrupted:
        advance(standing.step)
        while (done := share_done(standing.step)) < 1:
            for group in (group for each in optimisers for group in each.param_groups):
                group["lr"] = rate_at(trainee.recipe, share_done(standing.step + 0.5))
            random = np.random.default_rng([seed, standing.step])
            seed_torch(device, int(random.integers(2**62)))
            _note_step(standing, *trainee.train().update(optimisers, random, done))
            standing.seconds = time.monotonic() - start
            now = share_done(standing.step)
            can_afford = math.isinf(seconds) or checking <= _CHECKING_SHARE * standing.seconds
            if int(now * checks) > int(done * checks) and (can_afford or now == 1):
                _check(trainee, standing, now)
                checking += time.monotonic() - start - standing.seconds
            advance(int(now * trainee.steps) - int(done * trainee.steps))
            if interrupted.is_set() or standing.seconds > saved + interval:
                checkpoints.save(checkpoint, standing, trainee, optimisers)
                saved = standing.seconds
            if interrupted.is_set():
                notice(f"Stopped at step {standing.step:,}. To carry on, add --resume.")
                raise KeyboardInterrupt
    trainee.load_state_dict(standing.best, strict=False)
    standing.best.clear()
    return standing


def _note_step(standing: Standing, loss: float, score: float) -> None:
    standing.step += 1
    standing.first_loss = standing.first_loss or abs(loss)
    standing.recent.append((loss, score))
    _stop_if_diverged(standing, loss)


def _stop_if_diverged(standing: Standing, loss: float) -> None:
    if not math.isfinite(loss) or loss > _BLOWN_UP * max(standing.first_loss, 1):
        raise TrainingError(
            f"Training diverged: at step {standing.step:,} the loss is {loss:.3g}. Nothing was "
            "kept. Check the data for wild values, or try another seed, recipe or backbone."
        )


def _check(trainee: Trainee, standing: Standing, done: float) -> None:
    """Validate, report, and keep the weights unless earlier ones were clearly better."""
    loss, score = np.mean(standing.recent, axis=0).tolist()
    entry = {"step": standing.step, "seconds": standing.seconds, "loss": loss, "score": score}
    line = f"{done:4.0%}  step {standing.step:,}  loss {loss:.3g}  {trainee.score_name} {score:.3f}"
    with torch.no_grad():
        measure = trainee.eval().validate()
    if measure:
        _stop_if_diverged(standing, measure.loss)
        entry |= {"validation_loss": measure.loss, "validation_score": measure.score}
        line += f"  held out: loss {measure.loss:.3g}  {trainee.score_name} {measure.score:.3f}"
    if done >= trainee.final_from:
        rivals = (each for each in standing.history if each.get("kept"))
        highest = max((each.get("validation_score", 0) for each in rivals), default=-math.inf)
        # Within the noise of a small validation set, longer training is the better bet.
        if not measure or measure.score + measure.error >= highest:
            standing.best.clear()
            standing.best, standing.best_step = copied(changing(trainee)), standing.step
            entry["kept"] = True
    standing.history.append(entry)
    standing.recent = []
    with tqdm.external_write_mode():
        notice(line)


@contextmanager
def _deferring_ctrl_c() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, so that no step is saved half done."""
    pressed = threading.Event()
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_usual or threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def press(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, press)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
