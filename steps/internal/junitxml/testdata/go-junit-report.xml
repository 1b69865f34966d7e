<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" errors="1" failures="2" skipped="1">
	<testsuite name="shop/cart" tests="4" failures="2" errors="0" id="0" skipped="1" time="0.008" timestamp="2026-12-29T22:15:08Z">
		<testcase name="TestAdd" classname="shop/cart" time="0.000"></testcase>
		<testcase name="TestSum" classname="shop/cart" time="0.000">
			<failure message="Failed"></failure>
		</testcase>
		<testcase name="TestSum/empty" classname="shop/cart" time="0.000">
			<failure message="Failed"><![CDATA[    cart_test.go:4: got 2, want 3]]></failure>
		</testcase>
		<testcase name="TestShip" classname="shop/cart" time="0.000">
			<skipped message="Skipped"><![CDATA[    cart_test.go:5: no carrier]]></skipped>
		</testcase>
	</testsuite>
	<testsuite name="shop/broken" tests="1" failures="0" errors="1" id="1" time="0.000" timestamp="2026-12-29T22:15:08Z">
		<testcase name="[build failed]" classname="shop/broken" time="0.000">
			<error message="Build error"><![CDATA[broken/b_test.go:3:28: undefined: nowhere]]></error>
		</testcase>
	</testsuite>
</testsuites>
