"""A method of one's own: the Relation Network of Sung et al. (2018), arXiv:1711.06025.

python examples/relation_network.py TRAINING_PICTURES OTHER_CLASSES -o FOLDER
"""

import argparse

import torch
from torch import nn

import handful

CHANNELS, SIDE = 32, 7


def block(before, pools):
    pooling = nn.MaxPool2d(2) if pools else nn.Identity()
    convolution = nn.Conv2d(before, CHANNELS, 3, padding=1)
    return nn.Sequential(convolution, pooling, nn.BatchNorm2d(CHANNELS), nn.ReLU())


def feature_maps(channels):
    """Pictures of 28 pixels a side become maps of 7. handful hands them on flattened."""
    return nn.Sequential(block(channels, True), block(CHANNELS, True), block(CHANNELS, False))


class RelationNetwork(nn.Module):
    """A small network looks at a query's map beside a class's, and says how well they match."""

    def __init__(self):
        super().__init__()
        # A convolution over two maps side by side is the sum of one over each, and costs far less.
        self.query, self.example = (nn.Conv2d(CHANNELS, CHANNELS, 3, stride=2) for _ in range(2))
        self.relation = nn.Sequential(
            nn.ReLU(), nn.Linear(CHANNELS * 9, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, queries, support, members):
        # (episodes, queries, dim), (episodes, examples, dim) and (episodes, examples, classes)
        means = members.mT @ support / members.sum(dim=1)[..., None]
        pairs = seen(self.query, queries)[:, :, None] + seen(self.example, means)[:, None]
        return self.relation(pairs)[..., 0]

    def loss(self, scores, targets):
        """The paper's squared error. Without this method, handful takes the cross-entropy."""
        truth = nn.functional.one_hot(targets, scores.shape[-1])
        return (torch.sigmoid(scores) - truth).square().sum(dim=-1).mean()


def seen(convolution, vectors):
    maps = convolution(vectors.reshape(-1, CHANNELS, SIDE, SIDE))
    return maps.reshape(*vectors.shape[:2], -1)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training")
    parser.add_argument("others")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--channels", type=int, default=1, help="1 for grey pictures, else 3")
    parser.add_argument("--steps", type=int, default=1000)
    given = parser.parse_args(arguments)

    method, backbone = RelationNetwork(), feature_maps(given.channels)
    encoder = handful.train(
        method, given.training, given.output, backbone=backbone, size=28, ways=5, steps=given.steps
    )
    for score in handful.evaluate(given.others, encoder=["pixels", encoder], episodes=200):
        print(f"{score.encoder}, {score.rule}: {score.accuracy:.1%} ± {100 * score.margin:.1f}")


if __name__ == "__main__":
    main()
