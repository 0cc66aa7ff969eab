"""The features that a node must list in status.declaredFeatures to run a pod."""

from spread_scheduler.model import api


def required_features(spec: api.PodSpec) -> frozenset[str]:
    containers = spec.init_containers + spec.containers
    needed = {
        "RestartAllContainersOnContainerExits": any(
            rule.action == "RestartAllContainers"
            for container in containers
            for rule in container.restart_policy_rules
        ),
        "UserNamespacesHostNetworkSupport": spec.host_network and not spec.host_users,
        "VolumeBindMountOptions": any(
            mount.bind_mount_options
            for container in containers
            for mount in container.volume_mounts
        ),
    }
    return frozenset(name for name, is_needed in needed.items() if is_needed)
