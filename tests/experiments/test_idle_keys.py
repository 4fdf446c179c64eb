import pytest

from radixlab.experiments.runner import read_all
from radixlab.experiments.table import idle_keys
from radixlab.models.errors import UsageError

KERNEL = 'kind = "kernel", operation = "mul", backend = "x64"'
ADD = 'kind = "microbenchmark", instruction = "add"'


@pytest.mark.parametrize(
    ("row", "column", "rest", "message"),
    [
        (f'{KERNEL}, counted = ["mul"]', "", "", "counted is for a column of kind counts"),
        (f"{ADD}, width = 128", "", "", "width is for a column of kind ports"),
        (f"{KERNEL}, limbs = 5, grid.limbs = [4]", "", "", "in the row and in its grid"),
        (f"{KERNEL}, options.steps = 5", "", "", "steps does not change mul"),
        (f'{KERNEL}, options = {{ chain = "single", Chain = "parallel" }}', "", "", "two values"),
        (
            'kind = "peer", peer = "libsodium", operation = "x25519", message_bytes = 9',
            *("", "", "x25519 has none"),
        ),
        (KERNEL, ', record_for = ["zen3"]', "", "record_for is for the gem5 engine"),
        (ADD, ', schedule_for = "zen3"', "", "schedule_for is for kernel and peer rows"),
        (ADD, ", settings.limbs = 4", "", "settings are for kernel rows"),
        (KERNEL, "", 'plots = [{ title = "p", y = ["c"], pareto = true }]', "pareto needs an x"),
        (KERNEL, "", 'plots = [{ title = "p", y = ["c"], x = "c", bars = ["r"] }]', "no use for x"),
    ],
)
def test_a_key_that_nothing_reads_is_refused(tmp_path, row, column, rest, message):
    (file := tmp_path / "mine.toml").write_text(f"""format = 1
title = "Mine"
columns = [{{ key = "c", title = "c", kind = "measured", core = "sandybridge"{column} }}]
rows = [{{ label = "r", {row} }}]
{rest}""")
    with pytest.raises(UsageError, match=message):
        read_all([file])


def test_a_row_may_have_keys_that_inherited_columns_do_not_read(tmp_path):
    (file := tmp_path / "mine.toml").write_text(f"""extends = "sandy2x-table2"
rows = [{{ label = "r", {KERNEL}, counted = ["mul"] }}]""")
    (experiment,) = read_all([file])
    assert list(idle_keys.complaints(experiment.definition, inherits=False))
