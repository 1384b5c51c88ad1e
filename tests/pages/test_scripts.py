import re
from collections import Counter
from importlib.resources import files


def test_no_two_scripts_declare_one_name_since_a_page_joins_them_in_one_scope():
    declared = re.compile(
        r"^(?:export )?(?:async )?(?:function|class|const|let) (\w+)", re.MULTILINE
    )
    scripts = files("ragmeter.reports.html").joinpath("scripts").iterdir()
    names = Counter(name for each in scripts for name in declared.findall(each.read_text("utf-8")))
    assert (names["markdown"], [name for name, count in names.items() if count > 1]) == (1, [])
