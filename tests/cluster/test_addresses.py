import socket

import pytest

from evolver.errors import BadInput
from evolver.settings.cluster import ClusterSettings
from evolver.trials.cluster.addresses import scheduler_address
from tests.support import prompts, world


@pytest.fixture
def no_network(monkeypatch):
    """Stands in for every lookup and connection, so that none can be made even if a guard fails."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise AssertionError("the network was used")

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex", "bind"):
        monkeypatch.setattr(socket.socket, name, refuse)
    yield
    assert not tried


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"cluster": "tcp://scheduler.invalid:8786"}, "needs TLS"),
        ({"cluster": "192.0.2.1"}, "needs TLS"),
        ({"cluster": "localhost.invalid:1"}, "needs TLS"),
        ({"cluster": "localhost:1", "cluster_listen": "192.0.2.1"}, "needs TLS"),
        ({"cluster": "tls://localhost:1", "cluster_listen": "0.0.0.0"}, "workers can dial"),
        ({"cluster": "tcp://localhost:1", "cluster_ca": "ca.pem"}, "write tls://"),
        ({"cluster": "ws://localhost:1"}, "not an address"),
        ({"cluster": "tcp://localhost:port"}, "not an address"),
    ],
)
def test_an_unsafe_address_is_refused_before_any_lookup(no_network, flags, cause):
    with pytest.raises(BadInput, match=cause):
        world.evolve("http://127.0.0.1:1/v1", tasks=20, **flags)


def test_tls_needs_certificates_that_load(no_network):
    pytest.importorskip("distributed")
    flags = {"tasks": 20, "cluster": "tls://scheduler.invalid"}
    with pytest.raises(BadInput, match="needs --cluster-ca"):
        world.evolve("http://127.0.0.1:1/v1", **flags)
    with pytest.raises(BadInput, match="cannot load --cluster-ca"):
        world.evolve("http://127.0.0.1:1/v1", cluster_ca="no", cluster_cert="no", **flags)


def test_an_agent_that_knows_the_keys_stays_off_the_cluster(no_network):
    flags = {"agent": "cat {prompt_file}", "cluster": "localhost:1", "cluster_timeout": 0.1}
    with pytest.raises(BadInput, match="only on this machine"):
        prompts.optimize("http://127.0.0.1:1/v1", **flags)


def test_the_scheme_and_the_port_may_be_left_out():
    assert str(scheduler_address(ClusterSettings(cluster="[::1]"))) == "tcp://[::1]:8786"
    certified = ClusterSettings(cluster="head:9", cluster_ca="ca.pem")
    assert str(scheduler_address(certified)) == "tls://head:9"
