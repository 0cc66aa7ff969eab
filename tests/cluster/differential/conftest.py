import pytest

from spread_scheduler.sandbox.control_plane import ControlPlane
from tests.cluster.differential.dice import NAMESPACES
from tests.cluster.differential.oracle import PLANE_OPTIONS, right_to_read
from tests.objects import namespace


@pytest.fixture(scope="module")
def still_plane(shared_plane):
    """A control plane on which nothing happens by itself."""
    shared_plane.stop()
    with ControlPlane(**PLANE_OPTIONS) as plane:
        plane.api.create(*right_to_read(), *(namespace(*each) for each in NAMESPACES.items()))
        yield plane
