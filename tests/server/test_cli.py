"""Options that the service refuses, or puts up with."""

from tests.support.command_line import guardband, refusal


def test_it_refuses_to_listen_beyond_loopback_without_keys():
    assert "needs API keys" in refusal("--host", "0.0.0.0")


def test_it_refuses_a_short_key_without_showing_it():
    output = refusal("--admin-keys", "hunter2")
    assert "16 or more" in output
    assert "hunter2" not in output


def test_the_variable_that_kubernetes_injects_is_not_taken_for_the_port():
    settings = {"GUARDBAND_PORT": "tcp://127.0.0.1:80"}
    assert "needs API keys" in guardband("serve", "--host", "0.0.0.0", succeeds=False, **settings)
