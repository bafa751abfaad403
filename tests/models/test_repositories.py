import pytest

from resight.errors import InputError
from resight.models import repositories


def test_a_name_that_cannot_be_fetched_is_not_called_damaged(monkeypatch):
    def offline(*_):
        raise ConnectionError("no network")

    monkeypatch.setattr(repositories, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"^No model 'nobody/nothing'"):
        repositories.Repository("nobody/nothing").settings("config.json")
