import pytest
from hypothesis import given
from hypothesis import strategies as st

from editharness.data import agreement, read_demos
from editharness.errors import BadInput

TASK = {"instruction": "Make it red.", "source": "s.png"}
PAIR = {**TASK, "image_a": "x.png", "image_b": "y.png"}
NUMBERED = {**TASK, "candidate_1": "x.png", "candidate_2": "y.png"}
THREE = {**TASK, "candidates": ["x.png", "y.png", "z.png"]}


def order(demo):
    levels = sorted(set(demo.scores))
    return [levels.index(score) for score in demo.scores]


def orders(rows, *columns):
    return [order(demo) for demo in read_demos([{"id": n, **row} for n, row in enumerate(rows)], columns)]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["A", " a ", "left", "leftvote", "Left vote", "A>B", "b < a", "[[A>>B]]", "model_a"], [1, 0]),
        (["B", "RIGHT", "rightvote", "image_b", "Image B", "B is better", "y.png", "second"], [0, 1]),
        (["tie", "Tie", "tievote", "both bad", "bothbad_vote", "A=B", "[[A=B=Bad]]", "both good"], [0, 0]),
    ],
)
def test_verdicts_on_a_pair(labels, expected):
    assert orders({**PAIR, "winner": label} for label in labels) == [expected] * len(labels)


@pytest.mark.parametrize(
    "label", ["C", "maybe", "n/a", "none", "A?", "A,B", "A>A", "A>", "A>B>C", 0, 1, -1, 1.5, True, "vote", {}]
)
def test_an_unknown_label_names_its_row_and_is_never_a_tie(label):
    with pytest.raises(BadInput, match="row 2: "):
        orders([{**PAIR, "winner": "A"}, {**PAIR, "winner": label}])


def test_numbers_follow_the_columns_or_the_whole_file():
    assert orders([{**NUMBERED, "winner": 1}, {**NUMBERED, "winner": "2.0"}]) == [[1, 0], [0, 1]]
    assert orders([{**PAIR, "winner": 1}, {**PAIR, "winner": 2}]) == [[1, 0], [0, 1]]
    assert orders([{**THREE, "winner": 1}, {**THREE, "winner": 0}]) == [[0, 1, 0], [1, 0, 0]]
    for row, labels in [(NUMBERED, [0]), (PAIR, [0, 1]), (PAIR, [0, 1, 2]), (THREE, [1, 2])]:
        with pytest.raises(BadInput, match="row 1: the label"):
            orders({**row, "winner": label} for label in labels)


def test_the_user_can_say_what_a_label_means():
    rows = [{**PAIR, "label": label} for label in (1, 0, "Égal")]
    assert orders(rows, "winner:1=left", "winner:0=right", "winner:égal=tie") == [[1, 0], [0, 1], [0, 0]]


def test_an_editors_name_is_a_label_unless_it_could_mean_another_place():
    assert orders([{**PAIR, "model_a": "flux", "model_b": "qwen", "winner": "Qwen"}]) == [[0, 1]]
    with pytest.raises(BadInput, match="ambiguous"):
        orders([{**PAIR, "model_a": "b", "model_b": "a", "winner": "a"}])


@given(st.lists(st.integers(0, 3), min_size=2, max_size=6), st.sampled_from(["ABCDEF", "123456", "012345"]))
def test_any_ranking_reads_back(scores, names):
    levels = sorted(set(scores))
    ranking = " > ".join(
        "=".join(n for n, s in zip(names, scores, strict=False) if s == t) for t in levels[::-1]
    )
    row = {**TASK, "candidates": [f"c{n}.png" for n in range(len(scores))], "ranking": ranking}
    assert orders([row]) == [[levels.index(score) for score in scores]]


@given(st.text("AB12<>=[], tie", max_size=8) | st.text(max_size=6))
def test_any_text_is_a_verdict_or_a_clear_error(label):
    try:
        assert orders([{**PAIR, "winner": label}])[0] in ([0, 0], [0, 1], [1, 0])
    except BadInput as error:
        assert "row 1" in str(error)


def test_rankings_as_lists():
    assert orders([{**THREE, "ranking": [[1], [0, 2]]}, {**THREE, "ranking": ["C", "A", "B"]}]) == [
        [0, 1, 0],
        [1, 0, 2],
    ]
    assert orders([{**THREE, "ranks": [2, 3, 1]}]) == [[1, 0, 2]]
    for ranking, cause in [([2, 3, 1], "could list"), ("A>B", "each candidate once"), ("A>B<C", "mixes")]:
        with pytest.raises(BadInput, match=cause):
            orders([{**THREE, "ranking": ranking}])


def test_raters_in_rows_columns_or_a_list_are_combined_alike():
    swapped = {**PAIR, "image_a": "y.png", "image_b": "x.png"}
    in_rows = [{**PAIR, "rater": "p", "winner": "A"}, {**swapped, "rater": "q", "winner": "B"}]
    in_rows.append({**PAIR, "rater": "r", "winner": "B"})
    in_columns = [{**PAIR, "rater_1": "A", "rater_2": "left", "rater_3": "B", "rater_4": ""}]
    for rows in (in_rows, in_columns, [{**PAIR, "votes": ["A", "A", "B"]}]):
        (demo,) = read_demos(rows)
        assert (order(demo), agreement([demo]).same) == ([1, 0], pytest.approx(1 / 3))


def test_a_majority_for_a_tie_or_an_even_split_is_a_tie():
    votes = [["A", "tie", "tie"], ["A", "B"], ["A", "tie"]]
    assert orders({**PAIR, "votes": each} for each in votes) == [[0, 0], [0, 0], [1, 0]]


def test_ratings_are_averaged_and_alpha_is_krippendorffs():
    ratings = [(1, 2), (3, 3), (5, 4)]
    rows = [
        {**TASK, "id": n, "output": f"{n}.png", "annotator": who, "rating": rating}
        for n, both in enumerate(ratings)
        for who, rating in enumerate(both)
    ]
    demos = read_demos(rows)
    assert [demo.scores for demo in demos] == [(1.5,), (3,), (4.5,)]
    # Observed disagreement is 4/6; between any two of the six ratings, it is 120/30.
    assert agreement(demos).alpha == pytest.approx(1 - (4 / 6) / 4)
    assert agreement(read_demos([{**PAIR, "winner": "A"}])) is None


def test_ratings_of_opposite_infinities_name_their_row():
    with pytest.raises(BadInput, match="row 1: scores must be finite"):
        read_demos([{**TASK, "candidate": "x.png", "rater_1": "1e999", "rater_2": "-1e999"}])
