import pytest

from resight.errors import InputError
from resight.workflows.embed import embed
from resight.workflows.outputs import check_names


@pytest.mark.parametrize("call", [check_names, embed])
def test_one_species_of_a_table_may_not_overwrite_the_table(call, tmp_path):
    with pytest.raises(InputError, match="would overwrite the input"):
        call(f"{tmp_path / 'herd.parquet'}::zebra", out=tmp_path / "herd.parquet")
