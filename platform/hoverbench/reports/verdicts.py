"""The regression gate's verdicts, for people and for CI."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from hoverbench.reports.text import markdown_table, one_line, text_table
from hoverbench.results.gate import Verdict


def _cells(verdicts: Sequence[Verdict]) -> list[list[str]]:
    return [
        ["controller", "metric", "verdict", "detail"],
        *([v.subject, v.metric, v.status, v.detail] for v in verdicts),
    ]


def _headline(verdicts: Sequence[Verdict]) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in Counter(v.status for v in verdicts).items())
    if all(verdict.passes for verdict in verdicts):
        return f"The gate passes: {counts}."
    can_accept = all(verdict.status != "failed" for verdict in verdicts)
    return f"The gate fails: {counts}." + (" To accept the change, add --update." if can_accept else "")


def as_text(verdicts: Sequence[Verdict]) -> str:
    return f"{text_table(_cells(verdicts))}\n{_headline(verdicts)}"


def as_markdown(verdicts: Sequence[Verdict]) -> str:
    return f"### hoverbench regression gate\n\n{_headline(verdicts)}\n\n{markdown_table(_cells(verdicts))}\n"


def as_junit(verdicts: Sequence[Verdict]) -> str:
    counts = {
        "tests": str(len(verdicts)),
        "failures": str(sum(not v.passes for v in verdicts)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="hoverbench regress")
    for verdict in verdicts:
        case = ElementTree.SubElement(
            suite, "testcase", classname=one_line(verdict.subject), name=verdict.metric
        )
        words = one_line(f"{verdict.status}: {verdict.detail}")
        if verdict.passes:
            ElementTree.SubElement(case, "system-out").text = words
        else:
            ElementTree.SubElement(case, "failure", message=words, type=verdict.status).text = words
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode()  # type: ignore[no-any-return]
