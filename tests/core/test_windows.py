import pytest

from ctxedit.core import windows


@pytest.mark.parametrize("model", ["claude-opus-4-5-20251101", "claude-opus-4-5@20251101"])
def test_a_date_in_either_form_is_no_part_of_the_name(model):
    assert windows.built_in(model) == 200_000


@pytest.mark.parametrize("model", ["gpt-5", "openai/gpt-5.2-codex", "gpt-5-mini-2025-08-07"])
def test_gpt_5_takes_less_input_than_its_window_and_has_its_own_room_for_output(model):
    assert windows.built_in(model) == 272_000
    assert windows.reserved(model, 272_000, 128_000) == 0


def test_elsewhere_the_output_comes_out_of_the_window():
    assert windows.reserved("o3", 200_000, 8_000) == 8_000
    assert windows.reserved("gpt-5", 400_000, 8_000) == 8_000
