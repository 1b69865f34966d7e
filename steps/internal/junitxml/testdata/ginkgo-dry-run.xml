<?xml version="1.0" encoding="UTF-8"?>
  <testsuites tests="8" disabled="1" errors="0" failures="0" time="0.0002151">
      <testsuite name="Shop" package="/src" tests="8" disabled="1" skipped="0" errors="0" failures="0" time="0.0002151" timestamp="2026-12-29T22:15:06">
          <properties>
              <property name="SuiteSucceeded" value="true"></property>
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
              <property name="DryRun" value="true"></property>
              <property name="ParallelTotal" value="1"></property>
              <property name="OutputInterceptorMode" value=""></property>
          </properties>
          <testcase name="[BeforeSuite]" classname="Shop" status="passed" time="0"></testcase>
          <testcase name="[It] cart adds" classname="Shop" status="passed" time="0"></testcase>
          <testcase name="[It] cart sums" classname="Shop" status="passed" time="0"></testcase>
          <testcase name="[It] cart breaks" classname="Shop" status="passed" time="0"></testcase>
          <testcase name="[It] cart ships" classname="Shop" status="passed" time="0"></testcase>
          <testcase name="[It] cart refunds" classname="Shop" status="pending" time="0">
              <skipped message="pending"></skipped>
          </testcase>
          <testcase name="[AfterSuite]" classname="Shop" status="passed" time="0"></testcase>
          <testcase name="[ReportAfterSuite] totals" classname="Shop" status="passed" time="5.7816e-05">
              <system-err>&gt; Enter [ReportAfterSuite] TOP-LEVEL - shop/shop_test.go:6 @ 12/29/26 22:15:06.917&#xA;&lt; Exit [ReportAfterSuite] TOP-LEVEL - shop/shop_test.go:6 @ 12/29/26 22:15:06.917 (0s)&#xA;</system-err>
          </testcase>
      </testsuite>
  </testsuites>