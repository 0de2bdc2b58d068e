from judge_workbench.judging.prompts import short_prompt, support_prompt


def test_sections_come_in_order_and_the_question_last():
    prompt = short_prompt("Is it right?", [("Question", "Two plus two?"), ("Answer", "It is\n\n  four.")])
    assert prompt == "Question:\nTwo plus two?\n\nAnswer:\nIt is four.\n\nIs it right? Answer yes or no."


def test_the_support_prompt_is_the_one_that_was_benchmarked():
    assert support_prompt("Does the premise entail the hypothesis?", "It rained.", "It was wet.") == (
        "Premise:\nIt rained.\n\nHypothesis:\nIt was wet.\n\n"
        "Does the premise entail the hypothesis? Answer yes or no."
    )


def test_text_that_looks_like_a_template_is_sent_as_written():
    text = r"{claim} {{ 7*7 }} ${window} %s \1"
    assert support_prompt(text, text, text).count(text) == 3
