import pytest

from resight.errors import InputError
from resight.workflows.outputs import check_names


def test_one_species_of_a_table_may_not_overwrite_the_table(tmp_path):
    with pytest.raises(InputError, match="would overwrite the input"):
        check_names(f"{tmp_path / 'herd.csv'}::zebra", out=tmp_path / "herd.csv")
