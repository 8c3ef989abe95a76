"""The product of a scalar's token probabilities is the probability of the scalar."""

import math

import pytest

from truecast.models.local.logprobs import Token, align_logprobs, parse_token


def create_token(text, probability=1.0, alternatives=None):
    pairs = tuple((other, math.log(value)) for other, value in (alternatives or {}).items())
    return Token(text, math.log(probability), pairs)


def compute_probabilities(*tokens):
    """Return the adjusted probability of each token that is not certain."""
    tokens = [create_token(token) if isinstance(token, str) else create_token(*token) for token in tokens]
    aligned = align_logprobs(tokens)
    assert [text for text, _ in aligned] == [token.text for token in tokens]
    return {text: round(math.exp(logprob), 3) for text, logprob in aligned if logprob < -1e-9}


def test_alternatives_that_end_a_string_are_summed():
    closing = '"}', 0.3, {'",': 0.6, " Lee": 0.1}
    assert compute_probabilities('{"a":', ' "', ("김", 0.5), closing) == {"김": 0.5, '"}': 0.9}


def test_choice_to_continue_a_list_belongs_to_next_item():
    assert compute_probabilities('["', "a", ('",', 0.2, {'"]': 0.8}), ' "', "b", '"]') == {' "': 0.2}


def test_number_includes_leading_space_and_terminator():
    tokens = '{"a":', (" ", 0.5, {" null": 0.5}), "1", "2", ("}", 0.4, {",": 0.4, "0": 0.2})
    assert compute_probabilities(*tokens) == {"1": 0.5, "2": 0.8, "}": 0.5}


def test_trailing_zero_of_a_fraction_is_equivalent():
    assert "5" not in compute_probabilities("[", "1", ".", "5", ("]", 0.1, {"0": 0.9}))


def test_forced_token_with_no_probability_stays_improbable():
    assert align_logprobs([Token('["a', 0.0), Token('"]', -3e38)])[1][1] == pytest.approx(-3e38)


def test_text_that_is_not_json_keeps_engine_probabilities():
    assert compute_probabilities("]", ('",', 0.5, {'"}': 0.5})) == {'",': 0.5}


def test_token_text_is_event_content_after_partial_utf8_character():
    top = [{"id": 1, "token": "\ufffd", "logprob": -0.1}, {"id": 2, "token": "x", "logprob": -3.0}]
    event = {"content": "숲", "completion_probabilities": [top[0] | {"top_logprobs": top}]}
    assert parse_token(event) == Token("숲", -0.1, (("x", -3.0),))
