"""Train and score controllers on scenarios, log them to MLflow, and print the ranking."""

from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("scenarios", nargs="+", metavar="SCENARIO", help="a bundled name, a path, or `suite`")
    flags.add(
        parser,
        "-c --set --sweep --plugin --episodes --seeds --jobs --cluster --timeout --store --force --json",
    )
    parser.set_defaults(seeds=3)


def execute(arguments: Namespace) -> int:
    from hoverbench.reports.tables import FORMATS
    from hoverbench.scenario.options import parse_sweep
    from hoverbench.workflows.run import run

    results = run(
        arguments.scenarios,
        arguments.controllers,
        settings=flags.settings(arguments),
        sweep=flags.keyed(arguments.sweep, parse_sweep),
        plugins=arguments.plugin,
        seeds=arguments.seeds,
        jobs=arguments.jobs,
        store=arguments.store,
        cluster=arguments.cluster,
        timeout=arguments.timeout,
        force=arguments.force,
    )
    output.result(FORMATS["json" if arguments.json else "text"](results))
    return 0 if results.ok else 1
