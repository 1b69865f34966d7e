<testsuite errors="0" failures="1" name="" tests="3" time="0.001">
<testcase classname="servers.ServersTest" name="test_create" time="0.000"/>
<testcase classname="servers.ServersTest" name="test_reboot" time="0.001">
<failure type="testtools.testresult.real._StringException">testtools.testresult.real._StringException: Traceback (most recent call last):
  File "servers.py", line 4, in test_reboot
    def test_reboot(self): self.assertEqual("ACTIVE", "ERROR")
                           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/usr/lib/python3/dist-packages/testtools/testcase.py", line 393, in assertEqual
    self.assertThat(observed, matcher, message)
  File "/usr/lib/python3/dist-packages/testtools/testcase.py", line 480, in assertThat
    raise mismatch_error
testtools.matchers._impl.MismatchError: 'ACTIVE' != 'ERROR'

</failure>
</testcase>
<testcase classname="servers.ServersTest" name="test_resize" time="0.000">
<skipped>Resize is not available.</skipped>
</testcase>
</testsuite>
