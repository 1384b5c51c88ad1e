import pytest

from ragmeter.config.root import Config
from ragmeter.config.sections import SqlConfig
from ragmeter.metrics.base import Sample, ScoringContext
from ragmeter.metrics.registry import BUILT_IN
from ragmeter.records.case import Case
from ragmeter.records.response import Response

ORDERS = """id,customer,total,paid,placed
1,Ada,10.10,true,2024-01-05
2,Ada,20.20,false,2024-02-11
3,Bo,5.00,true,2024-02-11
4,Cy,,true,2024-03-30
"""


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "orders.csv"
    path.write_text(ORDERS)
    return path


@pytest.fixture(scope="session")
def sql_match(orders):
    """Score one query against labels. The tests share a worker, since one takes 0.3 s to start."""
    sql = SqlConfig(tables={"orders": orders}, memory_mb=128, max_rows=20_000)
    session = ScoringContext(Config(sql=sql))

    def score(query, **labels):
        [result] = BUILT_IN["sql_match"].score(
            [Sample(Case("q", **labels), Response(sql=query))], session
        )
        return result

    yield score
    session.close()
