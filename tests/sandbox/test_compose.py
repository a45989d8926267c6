"""No Docker engine is needed: these read the file as Compose itself resolves it."""

import json
import os
import re

import pytest

from sandbox import REPOSITORY, SandboxError, programs, service

REQUIRED = {
    "POSTGRES_PASSWORD": "database-password",
    "JOBSVC_SECRET_KEY": "secret-key",
    "JOBSVC_ADMIN_PASSWORD": "admin-password",
    "JOBSVC_ADMIN_TOKEN": "admin-token",
    "JOBSVC_KUBECONFIG": "/home/someone/kubeconfig",
}


def resolve(env):
    compose = programs.conda(programs.COMPOSE) / "bin/docker-compose"
    command = [compose, "--env-file", os.devnull, "config", "--format=json"]
    return json.loads(programs.run(*command, cwd=REPOSITORY, env=env))["services"]


@pytest.fixture(scope="module")
def services():
    return resolve(REQUIRED)


def test_compose_runs_the_same_commands_as_the_sandbox(services):
    commands = dict(zip(("migrate", "bootstrap"), service.SETUP, strict=True)) | service.PROCESSES
    expected = {
        name: service.arguments(command, bind="0.0.0.0:8000", state="/tmp")
        for name, command in commands.items()
    }
    assert {name: each["command"] for name, each in services.items() if "build" in each} == expected


def test_the_image_serves_the_web_by_default(services):
    command = re.search(r"^CMD (.*)", (REPOSITORY / "Dockerfile").read_text(), re.MULTILINE)[1]
    assert json.loads(command) == services["web"]["command"]


def test_only_the_web_server_is_published_and_only_on_loopback(services):
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert published == [("web", "127.0.0.1")]


@pytest.mark.parametrize("name", REQUIRED)
def test_no_secret_has_a_default(name):
    with pytest.raises(SandboxError, match=name):
        resolve({key: value for key, value in REQUIRED.items() if key != name})
