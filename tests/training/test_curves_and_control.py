import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from handful import DataError, Policy, Regressor, load, train
from handful.control.navigation import Navigation, navigation

from made_up import lines


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    train("maml", lines(300), folder, steps=150)
    return folder


def test_a_regressor_fits_a_new_task_and_its_interval_holds(trained, tmp_path):
    errors, inside = [], []
    for _, task in lines(25, rows=15, seed=1).groupby("task"):
        model = Regressor(task[:5], encoder=trained)
        for found, truth in zip(model.predict(task[5:]), task["value"][5:], strict=True):
            errors.append(abs(found.value - truth))
            inside.append(found.low <= truth <= found.high)
    assert np.mean(errors) < 30  # A task's own mean is about 70 off.
    assert 0.8 < np.mean(inside) < 0.99
    assert (trained / "adapting.png").is_file()
    model.save(tmp_path / "line.handful")
    assert load(tmp_path / "line.handful").predict({"load": 120}) == model.predict({"load": 120})
    with pytest.raises(
        DataError, match="have 2 columns of numbers, and the encoder was trained on 1"
    ):
        Regressor((np.eye(3, 2), [1, 2, 3]), encoder=trained)


def test_the_command_learns_curves_from_any_columns(command):
    table = lines(6).rename(columns={"task": "Sensor"}).assign(heat=np.arange(72) % 5)
    table.to_csv("all.csv", sep=";", index=False)
    table[:5].to_csv("few.csv", index=False)
    training = ["train", "maml", "all.csv", "-o", "run", "--steps", 3]
    assert "no task column (found 'Sensor'" in command(*training).err
    refused = command(*training, "--task-column", "sensor", "--shots", 12)
    assert "The task 'sensor 0' has 12 rows and needs 13" in refused.err
    assert command(*training, "--task-column", "sensor").status == 0
    estimates = command("estimate", "all.csv", "--examples", "few.csv", "--encoder", "run")
    assert estimates.out.count("known") == 72


@pytest.mark.parametrize(("recipe", "steps"), [("default", 16), ("paper", 10)])
def test_a_saved_policy_adapts_to_a_new_goal(recipe, steps, tmp_path):
    train("maml", navigation, tmp_path, recipe=recipe, steps=steps)
    policy, gains = Policy(tmp_path), []
    for goal in ([0.4, 0.4], [-0.4, 0.3], [0.1, -0.45]):
        task = Navigation(goal)
        gains.append(policy.adapt(task).mean_return(task) / policy.mean_return(task))
    assert np.mean(gains) < 0.8  # Returns are negative.
    assert task.single_action_space.contains(policy.act([0, 0], np.random.default_rng(0)))
    assert (tmp_path / "adapting.png").is_file()


class Levers(gymnasium.Env):
    """One of three levers pays, for one to three pulls."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(3, start=5)

    def __init__(self, paying):
        self.paying = paying

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.integers(1, 4)
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.left -= 1
        return 1, float(action == self.paying), self.left == 0, False, {}


def test_any_gymnasium_family_trains_and_an_odd_space_is_named(tmp_path):
    policy = train("maml", lambda random: Levers(random.integers(5, 8)), tmp_path / "a", steps=3)
    assert [policy.adapt(Levers(paying), 3).act(0) for paying in (5, 6, 7)] == [5, 6, 7]
    with pytest.raises(DataError, match="Give a task of the same family"):
        policy.adapt(Navigation([0, 0]))

    odd = Levers(5)
    odd.observation_space = spaces.Dict(lever=spaces.Discrete(2))
    with pytest.raises(DataError, match="The observation space of Levers is Dict"):
        train("maml", lambda _: odd, tmp_path / "b")
