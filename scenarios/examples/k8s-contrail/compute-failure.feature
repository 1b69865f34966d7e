# Run me: seatrial run compute-failure.feature
Feature: Compute failure
  Sandbox hosts cannot be snapshotted, so these Scenarios share one lab,
  and the one that breaks it mends it again.

  Background:
    Given the lab deployed by "scenario.yaml"

  @smoke
  Scenario Outline: Each compute runs a kubelet
    When I run "kubelet --version" on "<host>"
    Then the output contains "Kubernetes v1."

    Examples:
      | host   |
      | cmp001 |
      | cmp002 |

  Scenario: Contrail outlasts a power cut
    When I power off "cmp001"
    Then the pods in namespace "contrail" are ready within 2 minutes
    And contrail is healthy
    When I power on "cmp001"
    Then 3 nodes are ready within 5 minutes
    And contrail is healthy within 5 minutes
    And pods of image "localhost/busybox:1" on "all" reach each other within 5 minutes
    And every "DaemonSet" in namespace "contrail" meets "self.status.numberReady > 0"
    And nothing has crashed:
      | kinds | [containers] |
