from hypothesis import given
from hypothesis import strategies as st

from warden.comparison.drift import as_in_git
from warden.comparison.objects import compare
from warden.domain.changes import apply_all, covers
from warden.domain.objects import Ref, keyed, quantity

REF = Ref("n", "ConfigMap", "c")
words = st.sampled_from(["a", "b", "c", "d", "e", "f"])
values = st.one_of(
    words,
    st.lists(words, unique=True),
    st.lists(words, min_size=1, unique=True).map(lambda w: "\n".join(w) + "\n"),
)
objects = st.dictionaries(words, st.one_of(values, st.dictionaries(words, values, min_size=1))).map(
    lambda fields: {REF: keyed({"spec": fields})}
)


@given(objects, objects)
def test_the_deltas_lead_from_one_object_to_the_other(before, after):
    assert apply_all(before, compare(before, after)) == after


def test_what_the_server_adds_or_respells_is_no_drift():
    container = {
        "name": "a",
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
    }
    served = container | {
        "imagePullPolicy": "Always",
        "ports": [{"containerPort": 80, "protocol": "TCP"}],
        "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
    }
    wanted, live = (
        keyed({"kind": "Pod", "metadata": {"name": "c"}, "spec": spec})
        for spec in (
            {"containers": [container]},
            {"containers": [served], "dnsPolicy": "ClusterFirst", "securityContext": {}},
        )
    )
    assert compare({REF: wanted}, {REF: as_in_git(live, wanted)}) == []


def test_quantities_compare_by_value():
    assert [quantity(text) for text in ("1Ki", "250m", "1e3", "2k", "many")] == [1024, 0.25, 1000, 2000, None]
    assert not covers("1G", "1Gi", ("memory",))
