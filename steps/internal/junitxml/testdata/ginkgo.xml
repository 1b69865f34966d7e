<?xml version="1.0" encoding="UTF-8"?>
  <testsuites tests="9" disabled="2" errors="1" failures="1" time="0.001350758">
      <testsuite name="Shop" package="/src" tests="9" disabled="1" skipped="1" errors="1" failures="1" time="0.001350758" timestamp="2026-12-29T22:15:06">
          <properties>
              <property name="SuiteSucceeded" value="false"></property>
              <property name="SuiteHasProgrammaticFocus" value="false"></property>
              <property name="SpecialSuiteFailureReason" value=""></property>
              <property name="SuiteLabels" value="[]"></property>
              <property name="SuiteSemVerConstraints" value="[]"></property>
              <property name="SuiteComponentSemVerConstraints" value="[]"></property>
              <property name="RandomSeed" value="1798582506"></property>
              <property name="RandomizeAllSpecs" value="false"></property>
              <property name="LabelFilter" value=""></property>
              <property name="SemVerFilter" value=""></property>
              <property name="FocusStrings" value=""></property>
              <property name="SkipStrings" value=""></property>
              <property name="FocusFiles" value=""></property>
              <property name="SkipFiles" value=""></property>
              <property name="FailOnPending" value="false"></property>
              <property name="FailOnEmpty" value="false"></property>
              <property name="FailFast" value="false"></property>
              <property name="FlakeAttempts" value="0"></property>
              <property name="DryRun" value="false"></property>
              <property name="ParallelTotal" value="1"></property>
              <property name="OutputInterceptorMode" value=""></property>
          </properties>
          <testcase name="[BeforeSuite]" classname="Shop" status="passed" time="0.000242901">
              <system-err>&gt; Enter [BeforeSuite] TOP-LEVEL - shop/shop_test.go:4 @ 12/29/26 22:15:06.905&#xA;&lt; Exit [BeforeSuite] TOP-LEVEL - shop/shop_test.go:4 @ 12/29/26 22:15:06.905 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] cart adds" classname="Shop" status="passed" time="3.4781e-05">
              <system-err>&gt; Enter [It] adds - shop/shop_test.go:8 @ 12/29/26 22:15:06.905&#xA;&lt; Exit [It] adds - shop/shop_test.go:8 @ 12/29/26 22:15:06.905 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] cart sums" classname="Shop" status="failed" time="0.000153138">
              <failure message="Expected&#xA;    &lt;int&gt;: 2&#xA;to equal&#xA;    &lt;int&gt;: 3" type="failed">[FAILED] Expected&#xA;    &lt;int&gt;: 2&#xA;to equal&#xA;    &lt;int&gt;: 3&#xA;In [It] at: shop/shop_test.go:9 @ 12/29/26 22:15:06.905&#xA;</failure>
              <system-err>&gt; Enter [It] sums - shop/shop_test.go:9 @ 12/29/26 22:15:06.905&#xA;[FAILED] Expected&#xA;    &lt;int&gt;: 2&#xA;to equal&#xA;    &lt;int&gt;: 3&#xA;In [It] at: shop/shop_test.go:9 @ 12/29/26 22:15:06.905&#xA;&lt; Exit [It] sums - shop/shop_test.go:9 @ 12/29/26 22:15:06.905 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] cart breaks" classname="Shop" status="panicked" time="6.049e-05">
              <error message="boom" type="panicked">[PANICKED] Test Panicked&#xA;In [It] at: shop/shop_test.go:10 @ 12/29/26 22:15:06.905&#xA;&#xA;boom&#xA;&#xA;Full Stack Trace&#xA;  shop/shop.init.func4.3()&#xA;  &#x9;shop/shop_test.go:10 +0x25&#xA;</error>
              <system-err>&gt; Enter [It] breaks - shop/shop_test.go:10 @ 12/29/26 22:15:06.905&#xA;[PANICKED] Test Panicked&#xA;In [It] at: shop/shop_test.go:10 @ 12/29/26 22:15:06.905&#xA;&#xA;boom&#xA;&#xA;Full Stack Trace&#xA;  shop/shop.init.func4.3()&#xA;  &#x9;shop/shop_test.go:10 +0x25&#xA;&lt; Exit [It] breaks - shop/shop_test.go:10 @ 12/29/26 22:15:06.905 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] cart ships" classname="Shop" status="skipped" time="0.000131976">
              <skipped message="skipped - no carrier"></skipped>
              <system-err>&gt; Enter [It] ships - shop/shop_test.go:11 @ 12/29/26 22:15:06.905&#xA;[SKIPPED] no carrier&#xA;In [It] at: shop/shop_test.go:11 @ 12/29/26 22:15:06.906&#xA;&lt; Exit [It] ships - shop/shop_test.go:11 @ 12/29/26 22:15:06.906 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] cart refunds" classname="Shop" status="pending" time="0">
              <skipped message="pending"></skipped>
          </testcase>
          <testcase name="[AfterSuite]" classname="Shop" status="passed" time="4.2954e-05">
              <system-err>&gt; Enter [AfterSuite] TOP-LEVEL - shop/shop_test.go:5 @ 12/29/26 22:15:06.906&#xA;&lt; Exit [AfterSuite] TOP-LEVEL - shop/shop_test.go:5 @ 12/29/26 22:15:06.906 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[DeferCleanup (Suite)]" classname="Shop" status="passed" time="8.4015e-05">
              <system-err>&gt; Enter [DeferCleanup (Suite)] TOP-LEVEL - shop/shop_test.go:4 @ 12/29/26 22:15:06.906&#xA;&lt; Exit [DeferCleanup (Suite)] TOP-LEVEL - shop/shop_test.go:4 @ 12/29/26 22:15:06.906 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[ReportAfterSuite] totals" classname="Shop" status="passed" time="2.0841e-05">
              <system-err>&gt; Enter [ReportAfterSuite] TOP-LEVEL - shop/shop_test.go:6 @ 12/29/26 22:15:06.906&#xA;&lt; Exit [ReportAfterSuite] TOP-LEVEL - shop/shop_test.go:6 @ 12/29/26 22:15:06.906 (0s)&#xA;</system-err>
          </testcase>
      </testsuite>
  </testsuites>