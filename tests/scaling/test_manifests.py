"""The manifests fit Kubernetes's schemas, the product, and each other."""

import ipaddress

import kubernetes_validate
import pytest
import typer.main

from shortlist.settings import load_settings
from shortlist_cli.main import app
from shortlist_services.plan import READINESS, address_of
from tests.scaling.manifests import SERVICES, STAGES, container, of_kind, pods, resources, variables

pytestmark = pytest.mark.slow
OLDEST_KUBERNETES = "1.30"


def selects(selector, pod):
    labels = pods()[pod]["metadata"]["labels"]
    listed = all(labels[rule["key"]] in rule["values"] for rule in selector.get("matchExpressions", []))
    return listed and selector.get("matchLabels", {}).items() <= labels.items()


def allows(pod, direction, peer, port):
    """Whether the pod's policies let a connection to or from another pod of the namespace pass."""
    policies = [one["spec"] for one in of_kind("NetworkPolicy").values() if selects(one["spec"]["podSelector"], pod)]
    rules = [rule for policy in policies for rule in policy.get(direction, []) if {"port": port} in rule["ports"]]
    peers = [one for rule in rules for one in rule.get("from", rule.get("to", [{"podSelector": {}}]))]
    is_guarded = any(direction.title() in policy["policyTypes"] for policy in policies)
    return not is_guarded or any("podSelector" in one and selects(one["podSelector"], peer) for one in peers)


def grpc_port(service):
    return next(port["containerPort"] for port in container(service)["ports"] if port["name"] == "grpc")


def test_every_resource_fits_the_strict_schema():
    for resource in resources():
        kubernetes_validate.validate(resource, OLDEST_KUBERNETES, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(of_kind("Service")["ranking"] | {"spek": {}}, OLDEST_KUBERNETES, strict=True)


@pytest.mark.parametrize("name", [*SERVICES, "trainer", "importer"])
def test_a_pod_is_confined_and_its_command_exists(name):
    own = container(name)
    command, *arguments = own["args"]
    typer.main.get_command(app).commands[command].make_context(command, arguments)
    assert own["resources"]["limits"].keys() == own["resources"]["requests"].keys() == {"cpu", "memory"}
    assert own["securityContext"]["readOnlyRootFilesystem"]
    assert pods()[name]["spec"]["securityContext"]["runAsNonRoot"]


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_probed_and_found_where_it_listens_and_scales(name, tmp_path, monkeypatch):
    for variable, value in variables(name).items():
        monkeypatch.setenv(variable, value)
    settings, own, service = load_settings(tmp_path), container(name), of_kind("Service")[name]["spec"]
    port, readiness = grpc_port(name), {"service": READINESS} if name == "gateway" else {}
    if name in STAGES:
        assert address_of(name, settings) == f"dns:///{name}:{port}"
    else:
        assert settings.serving.port == port
    assert own["startupProbe"]["grpc"] == own["readinessProbe"]["grpc"] == {"port": port} | readiness
    assert (service["clusterIP"], service["ports"][0]["port"]) == ("None", port)
    assert [pod for pod in pods() if selects({"matchLabels": service["selector"]}, pod)] == [name]
    scaler = of_kind("HorizontalPodAutoscaler")[name]["spec"]
    assert (scaler["scaleTargetRef"]["name"], scaler["minReplicas"]) == (name, 2)


def test_pods_may_call_a_collector_and_on_port_80_only_the_sources_of_a_roles_keys():
    rules = of_kind("NetworkPolicy")["every-pod"]["spec"]["egress"]
    assert any({"port": 4317} in rule["ports"] and "to" not in rule for rule in rules)
    (plain_http,) = [rule for rule in rules if {"port": 80} in rule["ports"]]
    networks = [ipaddress.ip_network(peer["ipBlock"]["cidr"]) for peer in plain_http["to"]]
    assert [network.num_addresses for network in networks if not network.is_global] == [1] * 4


def test_among_the_pods_only_the_gateway_may_call_and_only_the_stages():
    open_ways = {
        (caller, called)
        for caller in pods()
        for called in SERVICES
        if allows(caller, "egress", called, grpc_port(called)) and allows(called, "ingress", caller, grpc_port(called))
    }
    assert open_ways == {("gateway", stage) for stage in STAGES}
