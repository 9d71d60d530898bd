from simshot.cli import main

CHAMPION = "models:/mixer@champion"


def test_a_drift_is_recorded_and_its_update_becomes_the_champion(project):
    project.write_log(80, slope=3.0)
    assert main(["check", CHAMPION, "plant.csv"]) == 3
    (check,) = project.runs("tags.kind = 'check'")
    assert check.data.params["model"] == "models:/mixer/1" and check.info.status == "FINISHED"
    assert [value for name, value in check.data.metrics.items() if name.endswith("/results")] == [20]
    assert project.client.get_model_version("mixer", "1").tags["check"] == "drifted"

    for address in (CHAMPION, CHAMPION, "models:/mixer/1"):  # the same update again adds nothing
        assert main(["update", address, "plant.csv"]) == 0
        assert project.versions() == [1, 2] and project.aliases() == {"champion": 2}
    project.write_log(100, slope=3.0)
    assert main(["check", CHAMPION, "plant.csv"]) == 0
