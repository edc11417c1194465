from ragwhy.metrics.language import is_gibberish


def test_a_stray_latin_letter_does_not_make_another_script_gibberish():
    assert not is_gibberish([f"退款需要七天 {letter}" for letter in "ABCDEF"])
    assert is_gibberish([f"zq{letter}x kk{letter}v" for letter in "abcdef"])
