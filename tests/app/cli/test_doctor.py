"""``raf doctor``."""

from raf_core.recipes import RECIPES


def test_the_doctor_needs_no_workspace_and_fails_with_a_recipe(raf, tmp_path):
    report = raf("doctor", "--json").json
    assert report["device"] in ("cpu", "cuda", "mps")
    assert (report["device"] == "cpu") == any(problem["cause"] and problem["cure"] for problem in report["problems"])
    report = raf("doctor", "--full", "--encoder", tmp_path / "nowhere", "--json", code=1).json
    assert [(trial["recipe"], trial["passed"]) for trial in report["recipes"]] == [(name, False) for name in RECIPES]
    assert "no such folder" in report["problems"][-1]["cause"]
    assert not list(tmp_path.iterdir())
