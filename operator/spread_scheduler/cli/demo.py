"""`spread-scheduler demo`."""

import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import click

_INTERRUPTED = 128 + signal.SIGINT


@click.command()
@click.option("--keep", is_flag=True, help="Leave the cluster up for kubectl, until Ctrl-C.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the page of `report -o html` for the cluster as it ends to this file.",
)
def demo(keep: bool, report: Path | None) -> None:
    """Compare rollouts with kube-scheduler's, on a local control plane.

    Starts a real etcd, API server and controllers on loopback. Under each scheduler it scales a
    Deployment while a stand-in for Karpenter buys the nodes. On fixed nodes it then rolls one out
    twice, scales it down, loses a zone and gets it back, and draws the replicas in each zone. Then
    it drains a zone with kubectl. It touches neither your kubeconfig nor your cluster. The first
    run downloads Kubernetes.

    \b
    Examples:
      spread-scheduler demo
      spread-scheduler demo --keep --report demo.html
    """
    from spread_scheduler.kube.client import ApiError, NoReply
    from spread_scheduler.sandbox.errors import SandboxError
    from spread_scheduler.service.logs import configure_logs

    configure_logs()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        _show(keep, report)
    except (SandboxError, ApiError, NoReply) as error:
        raise click.ClickException(str(error)) from error
    except KeyboardInterrupt:
        click.echo("\nStopped the control plane.", err=True)
        sys.exit(_INTERRUPTED)


def _show(keep: bool, report: Path | None) -> None:
    from spread_scheduler.cli.demo_view import DemoView
    from spread_scheduler.sandbox import autoscaled, binaries, comparison, shares
    from spread_scheduler.sandbox.control_plane import ControlPlane
    from spread_scheduler.sandbox.kubelet import Kubelet
    from spread_scheduler.sandbox.webhook import await_webhook, registered_webhook

    view = DemoView()
    kubectl = binaries.binary("kubectl")
    with ExitStack() as running:
        with view.progress(f"Starting Kubernetes {binaries.KUBERNETES_VERSION} on loopback"):
            plane = running.enter_context(ControlPlane())
            running.enter_context(Kubelet(plane.api))
        with autoscaled.autoscaling(plane.api) as autoscaler:
            with view.progress("Starting both schedulers"):
                plane.start_kube_scheduler()
                webhook = running.enter_context(registered_webhook(plane.api, drains=True))
                flags = "--no-leader-elect", webhook
                plane.start_scheduler(comparison.SETTINGS, flags).wait_for("leading")
                await_webhook(plane.api)
            rests = []
            for scheduler, name in comparison.SCHEDULER_NAMES.items():
                with view.progress(f"Buying nodes for the pods of {scheduler}"):
                    rests.append(autoscaled.play(plane.api, autoscaler, name))
        view.autoscaled(rests)

        comparison.create_cluster(plane.api)
        view.introduction()
        results = []
        for step in comparison.STEPS:
            with view.progress(step.title, log=False):
                results.append(step.run(plane.api))
            view.step(step.title, results[-1])
        with view.progress(f"Draining zone {comparison.DRAINED_ZONE}", log=False):
            fewest_ready = comparison.drain_a_zone(plane)
        view.drain(fewest_ready)
        with view.progress("Submitting a pod that fits nowhere", log=False):
            comparison.submit_oversized_pods(plane.api)
        view.events(comparison.summarize_events(plane.api))
        view.verdict(results)
        view.shares_introduction()
        for title, counts in shares.play(plane.api):
            view.shares_step(title, counts)
        if report:
            with view.progress("Writing the report", log=False):
                comparison.create_budgets(plane.api)
                _write_report(plane.kubeconfig, report)
            view.report(report)

        if keep:
            view.how_to_connect(plane.kubeconfig, kubectl)
            _wait_for_ctrl_c()


def _write_report(kubeconfig: Path, file: Path) -> None:
    command = ["-m", "spread_scheduler", "report", "-A", "-o", "html", f"--kubeconfig={kubeconfig}"]
    done = subprocess.run([sys.executable, *command], capture_output=True)
    if done.returncode:
        raise click.ClickException(f"report failed: {done.stderr.decode(errors='replace')}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(done.stdout)
    except OSError as error:
        raise click.FileError(str(file), error.strerror) from error


def _wait_for_ctrl_c() -> None:
    try:
        while True:
            signal.pause()
    except KeyboardInterrupt:
        click.echo("\nStopped the control plane.", err=True)
