"""Rows as `score --data` writes them, with scores chosen by a test."""

from editharness.judging import Finding, Judgement, rank


def finding(name, effect, value=0.5, entry="base"):
    return Finding(entry=entry, name=name, value=value, effect=effect)


def scored_row(number, scores, findings=None, **columns):
    """`scores` and `findings` are by editor. The images do not exist, so they are known by name."""
    judgement = Judgement(
        id=f"t{number}",
        scores=list(scores.values()),
        ranking=rank(list(scores.values())),
        findings=[(findings or {}).get(editor, []) for editor in scores],
        error="no answer" if None in scores.values() else None,
    )
    task = {"instruction": f"Edit {number}.", "source": f"sources/{number}.png", "editors": list(scores)}
    task["candidates"] = [f"{editor}/{number}.png" for editor in scores]
    return task | judgement.model_dump() | columns
