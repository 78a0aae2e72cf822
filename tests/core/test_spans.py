import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from handful.core import span_head, spans
from handful.models.word_reader import WORD_READERS


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 4), st.floats(0, 1)), max_size=15))
def test_chosen_spans_never_overlap_and_none_is_left_out_without_a_better_rival(rows):
    found = np.array([(first, first + more) for first, more, _ in rows], int).reshape(-1, 2)
    worths = np.array([worth for *_, worth in rows])
    chosen = spans.best_apart(found, worths)
    assert (found[chosen][1:, 0] > found[chosen][:-1, 1]).all()
    assert (worths[chosen] > 0).all()
    for (first, last), worth in zip(found[worths > 0], worths[worths > 0], strict=True):
        rivals = [row for row in chosen if found[row, 0] <= last and first <= found[row, 1]]
        assert max(worths[rivals]) >= worth


def test_span_means_match_a_plain_loop():
    values, found = np.random.default_rng(0).random((9, 4)), np.array([[0, 0], [2, 7], [1, 3]])
    wanted = [values[first : last + 1].mean(axis=0) for first, last in found]
    assert spans.span_means(values, found) == pytest.approx(np.array(wanted))


def test_tags_become_spans_that_stop_at_a_sentences_end():
    tags = np.log(np.eye(3)[[1, 2, 0, 1, 1, 2, 2]] * 0.997 + 0.001)
    found, chances = spans.tagged_spans(tags, np.array([0, 0, 0, 0, 0, 0, 1]))
    assert found.tolist() == [[0, 1], [3, 3], [4, 5]]
    assert chances == pytest.approx(0.998)


def test_each_sentence_keeps_its_own_likeliest_spans():
    owners, logits = np.array([0, 0, 1, 1, 1, 1]), np.full((6, spans.LONGEST), -9.0)
    logits[:, 0] = [1, 2, 7, 5, 6, 8]
    assert spans.spans_in(spans.likeliest(logits, owners, -5, 0.3))[:, 0].tolist() == [
        0,
        1,
        2,
        4,
        5,
    ]


def test_the_head_is_the_same_in_torch_and_no_sentence_sways_the_next():
    head, random = WORD_READERS["default"].head, np.random.default_rng(0)
    words, shapes = random.normal(size=(9, 2304)).astype("f"), random.random((9, 7), "f")
    owners = np.repeat([0, 1], [4, 5])
    both = span_head.mention_logits(head, words, shapes, owners)
    alone = span_head.mention_logits(head, words[4:], shapes[4:], owners[4:])
    assert both[4:] == pytest.approx(alone, abs=1e-3)
    tensors = {name: torch.from_numpy(array) for name, array in head.items()}
    in_torch = span_head.mention_logits(tensors, *map(torch.from_numpy, (words, shapes)), owners)
    assert in_torch.numpy() == pytest.approx(both, abs=1e-3)
