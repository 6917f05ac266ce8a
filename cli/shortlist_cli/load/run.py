"""Start the generator's processes together, and gather what they see."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import cast

from shortlist.errors import ShortlistError, UnavailableError
from shortlist_cli.load.calls import Caller
from shortlist_cli.load.generator import generate
from shortlist_cli.load.plan import LoadMethod, Plan
from shortlist_cli.load.report import LoadReport, summarise
from shortlist_cli.load.tally import LoadCounts, Update

LoadObserver = Callable[[Update], None]


def check_gateway(plan: Plan) -> None:
    """Try each method of the plan once, storing nothing, so that a wrong address or key fails before the load."""
    with plan.connect() as client:
        try:
            for method in plan.mix:
                if method is LoadMethod.RECORD:
                    client.record_events([])
                else:
                    Caller(plan, client).call(method)
        except UnavailableError as error:
            raise UnavailableError(
                f"No gateway answers at {plan.address}",
                f"start `shortlist serve`, or check the address and --tls ({error}).",
            ) from None


def run_load(plan: Plan, watch: LoadObserver = lambda update: None) -> LoadReport:
    """Carry out a plan. Ctrl-C ends it early, with a report of the part that ran.

    Processes are spawned, so a script that calls this needs the usual `if __name__ == "__main__"`.
    """
    tally = LoadCounts()
    latest: dict[Connection, Update] = {}

    def gather(pipes: list[Connection]) -> None:
        while running := [pipe for pipe in pipes if pipe not in latest or not latest[pipe].last]:
            for pipe in cast(list[Connection], wait(running)):
                latest[pipe] = update = pipe.recv()
                tally.add(update.tally)
                watch(update)

    with _generators(plan) as pipes:
        try:
            gather(pipes)
        except KeyboardInterrupt:
            _signal_all(pipes)
            gather(pipes)
    seconds = max(update.seconds for update in latest.values())
    return summarise(plan, tally, seconds, [update.cpu_seconds for update in latest.values()])


@contextmanager
def _generators(plan: Plan) -> Iterator[list[Connection]]:
    """Start the processes, and yield the pipes to them. They are spawned, because gRPC does not survive a fork."""
    context = multiprocessing.get_context("spawn")
    pipes, processes = [], []
    try:
        for number in range(plan.processes):
            ours, theirs = context.Pipe()
            process = context.Process(target=generate, args=(plan.share(number), number / plan.processes, theirs))
            with theirs:
                process.start()
            pipes.append(ours)
            processes.append(process)
        for pipe in pipes:
            pipe.recv()
        _signal_all(pipes)
        yield pipes
    except (EOFError, ConnectionError):
        raise ShortlistError("A process of the load generator died", "try a lower --concurrency.") from None
    finally:
        for process, pipe in zip(processes, pipes, strict=True):
            process.terminate()
            process.join()
            pipe.close()


def _signal_all(pipes: list[Connection]) -> None:
    for pipe in pipes:
        with suppress(ConnectionError):  # It has finished already.
            pipe.send(None)
