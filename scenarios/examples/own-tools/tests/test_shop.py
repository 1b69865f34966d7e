"""Checks the shop with the programs that a person would use: helm, kubectl and ssh."""

import json
import os
import subprocess

import pytest

with open(os.environ["SEATRIAL_HOSTS"]) as hosts:
    COMPUTES = [host["name"] for host in json.load(hosts) if "compute" in host["roles"]]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def pod_on(node):
    pods = run("kubectl", "get", "pods", "-l", "app=shop", "--field-selector", "spec.nodeName=" + node, "-o", "json")
    return json.loads(pods)["items"][0]["metadata"]["name"]


def test_the_release_is_deployed():
    assert json.loads(run("helm", "status", "shop", "-o", "json"))["info"]["status"] == "deployed"


@pytest.mark.parametrize("compute", COMPUTES)
def test_a_pod_serves_the_page_of_its_host(compute):
    page = run("kubectl", "get", "--raw", f"/api/v1/namespaces/default/pods/{pod_on(compute)}:8080/proxy/")
    assert page == f"The shop on {compute}\n"


def test_the_playbook_left_the_control_host_alone():
    run("ssh", "-F", os.environ["SEATRIAL_SSH_CONFIG"], "ctl01", "test ! -e /srv/shop")
