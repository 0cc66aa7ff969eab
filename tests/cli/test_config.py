import pytest

from spread_scheduler.cli.config import BadInput, load_settings
from spread_scheduler.model.settings import Settings
from tests.cli.commands import answer, refusal
from tests.objects import node, pod


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["---\r\npreemption: false\r\nweights:\r\n", '{"preemption": false}']
)
def test_settings_are_read_however_they_were_saved(tmp_path, text, encoding):
    (tmp_path / "s").write_bytes(text.encode(encoding))
    assert load_settings(tmp_path / "s") == Settings(preemption=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("preemption: true\npreemption: false", "line 2: the key 'preemption' is given twice"),
        ("preemption: true\n---\nweights: {}", "the settings must be one document, not 2"),
        ("spreadSelectors: some", "spreadSelectors cannot be 'some'; allowed: all, any or none"),
        ("weights: " + "[" * 300, "nested more than 200 levels deep"),
        (None, "No such file or directory"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_wrong_settings_are_refused_in_one_line(tmp_path, text, message):
    if text:
        (tmp_path / "s").write_text(text)
    with pytest.raises(BadInput) as raised:
        load_settings(tmp_path / "s")
    assert raised.value.message.startswith(f"{tmp_path / 's'}: {message}")


@pytest.mark.parametrize("name", ["default-scheduler", "kube-scheduler"])
def test_only_run_refuses_the_names_that_kube_scheduler_uses(tmp_path, name):
    (settings := tmp_path / "s").write_text(f"schedulerName: {name}")
    said = refusal("run", "--config", settings, "--kubeconfig", tmp_path / "none")
    assert said.startswith(f"{settings}: schedulerName cannot be {name}")
    assert answer("explain", "--config", settings, on=[node("a"), pod("p", schedulerName=name)])
