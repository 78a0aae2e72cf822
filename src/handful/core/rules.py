"""Rules that score queries against labelled examples, for NumPy arrays and torch tensors alike.

Each takes, with any leading axes for episodes:

    queries: (..., queries, dim) vectors.
    support: (..., examples, dim) vectors.
    members: (..., examples, classes), 1.0 where an example is of a class and 0.0 elsewhere.

Each returns (..., queries, classes) scores, higher for likelier. Every class needs an example.
"""

from collections.abc import Callable

from array_api_compat import array_namespace, device

from handful.core.arrays import Array, softmax, squared_distances, unit

Rule = Callable[[Array, Array, Array], Array]


def nearest(queries: Array, support: Array, members: Array, k: int = 1) -> Array:
    """Votes of the k nearest examples. A tie goes to the class with the nearest one.

    For k = 1 the score is minus the squared distance to the class's nearest example, which ranks
    the winner first as a vote would, and says by how much.
    """
    xp = array_namespace(queries, support, members)
    distances = squared_distances(queries, support)
    per_class = [
        xp.min(xp.where(members[..., None, :, c] > 0, distances, xp.inf), axis=-1)
        for c in range(members.shape[-1])
    ]
    closest = xp.stack(per_class, axis=-1)
    if k == 1:
        return -closest
    ranks = xp.argsort(xp.argsort(distances, axis=-1), axis=-1)
    return xp.astype(ranks < k, members.dtype) @ members + 1 / (2 + closest)


def matching(queries: Array, support: Array, members: Array, sharpness: Array = 20.0) -> Array:
    """Log of the attention that falls on each class: Vinyals et al. (2016), arXiv:1606.04080.

    The paper's equation 1 is `sharpness=1`, which is nearly flat on pretrained vectors.
    """
    attention = softmax(sharpness * unit(queries) @ unit(support).mT)
    return array_namespace(attention).log(attention @ members)


def prototypes(queries: Array, support: Array, members: Array) -> Array:
    """Minus the squared distance to each class's mean: Snell et al. (2017), arXiv:1703.05175."""
    counts = array_namespace(members).sum(members, axis=-2)
    return -squared_distances(queries, members.mT @ support / counts[..., None])


def ridge(
    queries: Array, support: Array, members: Array, sharpness: float = 2.0, penalty: float = 0.2
) -> Array:
    """Kernel ridge regression onto the members, for unit vectors."""
    xp = array_namespace(queries, support, members)
    coefficients = xp.linalg.solve(penalised_kernel(support, sharpness, penalty), members)
    return kernel(queries @ support.mT, sharpness) @ coefficients


def kernel(cosines: Array, sharpness: float) -> Array:
    """The Gaussian kernel, which for unit vectors depends on their cosine alone."""
    return array_namespace(cosines).exp(sharpness * (cosines - 1))


def penalised_kernel(support: Array, sharpness: float, penalty: Array) -> Array:
    """The matrix that ridge inverts. `penalty` is one number, or one for each example."""
    xp = array_namespace(support)
    identity = xp.eye(support.shape[-2], dtype=support.dtype, device=device(support))
    return kernel(support @ support.mT, sharpness) + penalty * identity


PLAIN_RULES: dict[str, Rule] = {"nearest": nearest, "matching": matching, "prototypes": prototypes}
"""The rules that can take ridge's place in a classifier. A new one needs only a line here."""
