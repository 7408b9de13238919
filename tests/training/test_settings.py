import subprocess
import sys
from pathlib import Path

import pytest
import typer

from newkind.cli import app
from newkind.errors import InvalidInput
from newkind.training.data.layouts import STANDARDS
from newkind.training.settings import TrainingSettings, presets


def test_flags_override_the_file_which_overrides_the_preset(tmp_path: Path) -> None:
    (file := tmp_path / "run.toml").write_text("steps = 3\nlambda = 0.5\nbatch-size = 64\ntau = 20\n")
    settings = TrainingSettings.gather("cub200", file, {"tau": 32, "epochs": 2})
    assert (settings.backbone, settings.lambda_, settings.tau) == ("resnet18", 0.5, 32)
    assert settings.total_steps(640) == 20


def test_a_run_may_go_deep_only_where_that_overrides_nothing_given():
    given = {"seed": 3, "lambda": 2, "steps": 7}
    assert TrainingSettings.gather(None, None, given).deepened(99) == TrainingSettings.gather("deep", None, given)
    assert [TrainingSettings().deepened(photos).steps for photos in (20, 1600)] == [50, 300]
    for preset, flags in [(None, {"blocks": 4}), (None, {"epochs": 8}), *((name, {}) for name in presets())]:
        assert TrainingSettings.gather(preset, None, flags).deepened(99) is None


def test_the_preset_of_each_standard_set_trains_on_all_its_base_photos() -> None:
    assert presets() == ["broad", "cifar100", "cub200", "deep", "mini-imagenet"]
    for name in STANDARDS:
        settings = TrainingSettings.gather(name, None, {})
        assert (settings.dataset, settings.hold_out_photos, settings.hold_out_classes) == (name, 0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [("epocs = 3", "epocs: no such setting"), ("rho = 2", "rho: .*1"), ("tau = nan", "tau"), ("[", "run.toml")],
)
def test_a_mistake_in_the_file_is_named(tmp_path: Path, text: str, message: str) -> None:
    (file := tmp_path / "run.toml").write_text(text)
    with pytest.raises(InvalidInput, match=message):
        TrainingSettings.gather(None, file, {})


def test_a_few_photos_get_more_epochs_unless_told_otherwise() -> None:
    assert (
        TrainingSettings().total_steps(20)
        == TrainingSettings().total_steps(40)
        > TrainingSettings(epochs=8).total_steps(40)
    )


def test_the_commands_import_without_the_heavy_packages() -> None:
    code = "import sys, newkind.cli.train; print({'torch', 'numpy', 'PIL', 'platformdirs'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_help_lists_every_setting_with_its_default() -> None:
    helps = {each.opts[0]: each.help for each in typer.main.get_command(app).commands["train"].params}
    for name, field in TrainingSettings.model_fields.items():
        text = helps[f"--{(field.alias or name).replace('_', '-')}"]
        assert text.startswith(field.description)
        assert field.default is None or f"Default: {str(field.default).lower()}." in text
