from judge_workbench.labelling.sampling import in_dev, task_key
from judge_workbench.records import Run


def test_a_task_has_one_side_whatever_else_there_is():
    runs = [Run(f"r{at}", task=f"t{at // 2}", input=str(at)) for at in range(2000)]
    sides = in_dev(runs)
    assert (sides[::2] == sides[1::2]).all()
    assert (in_dev(runs[500:700]) == sides[500:700]).all()
    assert 0.45 < sides.mean() < 0.55


def test_the_hash_never_changes():
    # The start of the SHA-256 of ["task","q1"].
    assert task_key(Run("a", task="q1")) == "733b6b33"


def test_runs_without_a_task_go_by_what_was_asked():
    asked = [
        Run("a", input="Where is  it?", output="Here"),
        Run("b", input="where is it? ", output="There"),
        Run("c", messages=[{"role": "system", "content": "x"}, {"role": "user", "content": "Where is it?"}]),
    ]
    assert len(set(map(task_key, asked))) == 1
    assert task_key(Run("a", input="Why?")) != task_key(asked[0])
    assert task_key(Run("a")) != task_key(Run("b"))
