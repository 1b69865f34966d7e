<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="1" failures="1" skipped="2" tests="6" time="0.033" timestamp="2026-12-29T22:03:42.328063"><testcase classname="test_shop" name="test_cart" time="0.000" /><testcase classname="test_shop" name="test_total" time="0.001"><failure message="assert (1 + 1) == 3">&gt;   def test_total(): assert 1 + 1 == 3
E   assert (1 + 1) == 3

test_shop.py:8: AssertionError</failure></testcase><testcase classname="test_shop" name="test_stock" time="0.000"><error message="failed on setup with &quot;ConnectionError: no database&quot;">@pytest.fixture
    def db():
&gt;       raise ConnectionError("no database")
E       ConnectionError: no database

test_shop.py:5: ConnectionError</error></testcase><testcase classname="test_shop" name="test_v6" time="0.000"><skipped type="pytest.skip" message="needs IPv6">test_shop.py:10: needs IPv6</skipped></testcase><testcase classname="test_shop" name="test_known" time="0.000"><skipped type="pytest.xfail" message="known" /></testcase><testcase classname="test_shop" name="test_size[&lt;1&gt;]" time="0.000" /></testsuite></testsuites>