<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="report.xsd" version="3.0" name="shop.CartTest" time="1,204.1" tests="3" errors="1" skipped="0" failures="1">
  <properties>
    <property name="line.separator" value="&#10;"/>
  </properties>
  <testcase name="adds" classname="shop.CartTest" time="1,200.5"/>
  <testcase name="pays" classname="shop.CartTest" time="3">
    <flakyFailure message="timed out" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: timed out</stackTrace>
      <system-out><![CDATA[&amp#27;[31mwaiting]]></system-out>
    </flakyFailure>
  </testcase>
  <testcase name="sums" classname="shop.CartTest" time="0.01">
    <failure message="expected:&lt;3&gt; but was:&lt;2&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<3> but was:<2>
	at shop.CartTest.sums(CartTest.java:24)
]]></failure>
    <rerunFailure message="expected:&lt;3&gt; but was:&lt;1&gt;" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError</stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="breaks" classname="shop.CartTest" time="0">
    <error type="java.lang.NullPointerException">java.lang.NullPointerException
	at shop.CartTest.breaks(CartTest.java:31)
</error>
  </testcase>
  <testcase name="ships" classname="shop.CartTest" time="0">
    <skipped/>
  </testcase>
</testsuite>
