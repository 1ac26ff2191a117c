import json

import pytest

from tests.support.recorded_shop import broken_shop, incidents, warden
from warden.alerts.reader import read_delivery
from warden.alerts.subjects import parse_subject
from warden.domain.errors import BadInput


def path(subject):
    return subject and f"{subject.namespace or '-'}/{subject.kind or '-'}/{subject.name}"


@pytest.mark.parametrize(
    ("labels", "subject"),
    [
        ("namespace=shop deployment=web pod=web-1", "shop/Deployment/web"),
        ("kubernetes_namespace=shop kubernetes_pod_name=web-1 app=web", "shop/Pod/web-1"),
        ("k8s.namespace.name=shop k8s.statefulset.name=db", "shop/StatefulSet/db"),
        ("namespace=shop workload=db workload_type=statefulset", "shop/StatefulSet/db"),
        ("namespace=shop owner_name=agent owner_kind=DaemonSet", "shop/DaemonSet/agent"),
        ("namespace=shop workload=web", "shop/-/web"),
        ("namespace=flux-system kind=Kustomization name=apps pod=ctl-1", "flux-system/Kustomization/apps"),
        (
            "namespace=mon exported_namespace=shop customresource_kind=HelmRelease name=web",
            "shop/HelmRelease/web",
        ),
        ("alertname=HelmReleaseNotReady namespace=shop name=web service=metrics", "shop/HelmRelease/web"),
        ("namespace=argocd name=web health_status=Degraded service=argocd-metrics", "argocd/Application/web"),
        ("alertname=ArgoCDAppSyncFailed name=web", "-/Application/web"),
        ("alertname=RolloutDegraded namespace=shop name=web pod=argo-rollouts-1", "shop/Rollout/web"),
        ("namespace=shop customresource_kind=Kafka name=events", "shop/Kafka/events"),
        ("namespace=shop app_kubernetes_io_name=web job=scraper", "shop/-/web"),
        ("namespace=shop cronjob=export job_name=export-1", "shop/CronJob/export"),
        ("namespace=shop job_name=export-1 job=kube-state-metrics", "shop/Job/export-1"),
        ("namespace=shop service=web job=web", "shop/Service/web"),
        ("namespace=shop service=mon-kubelet persistentvolumeclaim=data", "shop/PersistentVolumeClaim/data"),
        ("namespace=mon pod=metrics-1 exported_namespace=shop exported_service=web", "shop/Service/web"),
        ("namespace=shop pod=web-1 node=n1", "shop/Pod/web-1"),
        ("namespace=mon pod=kube-state-metrics-1 node=n1", "-/Node/n1"),
        ("namespace=mon pod=kube-state-metrics-1 service=kube-state-metrics", None),
        (
            "alertname=KubePodCrashLooping namespace=mon pod=kube-state-metrics-1",
            "mon/Pod/kube-state-metrics-1",
        ),
        ("namespace=shop deployment=../secrets", None),
        ("namespace=a/b deployment=web", None),
        ("namespace=shop job=web", "shop/-/web"),
        ("job=shop/web", "shop/-/web"),
        ("namespace=shop job=monitoring/web", "shop/-/web"),
        ("namespace=shop job=pushgateway exported_job=export", "shop/-/export"),
        ("namespace=shop name=web", "shop/-/web"),
        ("namespace=shop name=web job=kube-state-metrics", "shop/-/web"),
        ("namespace=shop job=postgres-exporter", None),
        ("namespace=shop job=kubernetes-pods", None),
        ("namespace=shop job=../.. name=a;b", None),
        ("namespace=a/b job=web", None),
        ("namespace=shop ingress=front job=web", "shop/Ingress/front"),
        ("namespace=shop httproute=front", "shop/HTTPRoute/front"),
        ("namespace=shop grpc_route_name=front", "shop/GRPCRoute/front"),
        ("namespace=edge pod=ingress-nginx-1 exported_namespace=shop ingress=front", "shop/Ingress/front"),
        ("namespace=shop pod=ingress-nginx-1 ingress=front exported_service=web", "shop/Service/web"),
        ("namespace=edge pod=ingress-nginx-1", "edge/Pod/ingress-nginx-1"),
        (
            "namespace=edge pod=gw-1 destination_workload=web destination_workload_namespace=shop",
            "shop/-/web",
        ),
        ("namespace=shop destination_workload=unknown destination_service_name=web", "shop/Service/web"),
        ("destination_service=web.shop.svc.cluster.local", "shop/Service/web"),
        ("namespace=shop pod=web-1 destination_service_name=PassthroughCluster", "shop/Pod/web-1"),
    ],
)
def test_the_subject_in_labels(labels, subject):
    body = {"alerts": [{"labels": dict(pair.split("=") for pair in labels.split())}]}
    (alert,) = read_delivery(json.dumps(body).encode()).alerts
    assert (path(alert.subject), alert.hinted) == (subject, False)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("shop/Deployment/web is unhappy", "shop/Deployment/web"),
        ("Deployment shop/web has no ready replicas.", "shop/Deployment/web"),
        ("see deploy/web -n shop", "shop/Deployment/web"),
        ('StatefulSet "db" in the shop namespace is stuck', "shop/StatefulSet/db"),
        ("The web deployment is failing (namespace: shop)", "shop/Deployment/web"),
        ("OOMKilled: web-6d5f7c9b84-x2k9q, ns=shop", "shop/Pod/web-6d5f7c9b84-x2k9q"),
        ("shop/web keeps crashing", "shop/-/web"),
        ("checkout-web in shop is down", "shop/-/checkout-web"),
        ("checkout-web is down", "-/-/checkout-web"),
        ("node pool-b-7.example.com is NotReady", "-/Node/pool-b-7.example.com"),
        ("The pod is pending and/or stuck, see https://example.com/a/b", None),
    ],
)
def test_the_subject_in_prose(text, subject):
    (alert,) = read_delivery(text.encode()).alerts
    assert (path(alert.subject), alert.hinted) == (subject, subject is not None)


@pytest.mark.parametrize(
    ("spellings", "kind"),
    [
        ("Deployment deploy DEPLOYMENTS deployment.apps deployments.v1.apps", "Deployment"),
        ("sts statefulsets.apps", "StatefulSet"),
        ("ds", "DaemonSet"),
        ("cj cronjobs.batch", "CronJob"),
        ("po pods", "Pod"),
        ("svc", "Service"),
        ("httproute httproutes.gateway.networking.k8s.io", "HTTPRoute"),
        ("GRPCRoute grpcroutes.v1.gateway.networking.k8s.io", "GRPCRoute"),
    ],
)
def test_a_kind_is_spelled_as_kubectl_allows(spellings, kind):
    assert {path(parse_subject(f"shop/{each}/web")) for each in spellings.split()} == {f"shop/{kind}/web"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shop/web", "not NAMESPACE/KIND/NAME"),
        ("shop/Secret/db", "not a kind"),
        ("/deploy/web", "not a Kubernetes namespace"),
        ("shop/deploy/we b", "not a Kubernetes name;"),
    ],
)
def test_a_bad_subject_says_which_part_is_wrong(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_subject(text)


@pytest.mark.parametrize(
    ("summary", "subject"),
    [
        ("Deployment shop/api is behind web", "shop/Deployment/api"),
        ("checkout is down", "shop/-/checkout"),
        ("Too many requests are failing", "shop/-/web"),
        ("web payments are failing.", "shop/-/web"),
    ],
)
def test_the_prose_comes_before_a_job_unless_it_is_vague(summary, subject):
    alert = {"labels": {"namespace": "shop", "job": "web"}, "annotations": {"summary": summary}}
    (read,) = read_delivery(json.dumps({"alerts": [alert]}).encode()).alerts
    assert path(read.subject) == subject


@pytest.mark.parametrize(
    ("labels", "summary", "outcome"),
    [
        ({"namespace": "shop", "job": "web"}, "", "proposed"),
        ({"namespace": "shop", "name": "web"}, "", "proposed"),
        ({"namespace": "shop", "job": "nobody"}, "", "escalated"),
        ({"namespace": "shop", "job": "kube-state-metrics"}, "", "escalated"),
        ({}, "Slow, namespace: shop", "escalated"),
        ({}, "Slow, namespace: bank", "dismissed"),
        ({"namespace": "bank"}, "", "dismissed"),
        ({}, "", "dismissed"),
    ],
)
def test_an_alert_in_a_covered_namespace_is_never_dismissed(tmp_path, labels, summary, outcome):
    alert = {"labels": labels, "annotations": {"summary": summary}, "startsAt": "2026-03-10T03:02:11Z"}
    (file := tmp_path / "alert.json").write_text(json.dumps({"alerts": [alert]}))
    config = broken_shop(tmp_path).settings_file({"namespaces": ["shop"]})

    (incident,) = incidents(warden("investigate", file, "--config", config, "--json"))

    assert incident["outcome"] == outcome


@pytest.mark.parametrize("through_alertmanager", [False, True])
@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("health check failed after 5m: [Deployment/shop/web status: 'Failed']", "shop/Deployment/web"),
        ("timeout waiting for: [Rollout/shop/web status: 'InProgress']", "shop/Rollout/web"),
        ("kustomize build failed: accumulating resources from base/web", "flux-system/Kustomization/apps"),
        ("dependency 'flux-system/infra' is not ready", "flux-system/Kustomization/apps"),
    ],
)
def test_a_flux_event_is_about_the_workload_that_it_names_or_else_its_own_object(
    message, subject, through_alertmanager
):
    involved = {"kind": "Kustomization", "namespace": "flux-system", "name": "apps"}
    body = {"involvedObject": involved, "severity": "error", "reason": "Failed", "message": message}
    if through_alertmanager:
        labels = involved | {"alertname": "FluxKustomizationFailed"}
        body = {"alerts": [{"labels": labels, "annotations": {"message": message}}]}
    (alert,) = read_delivery(json.dumps(body).encode()).alerts
    assert path(alert.subject) == subject
