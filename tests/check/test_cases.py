"""Each planted bug is found at its line, and nothing else is. Arguments narrow the run to some cases."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import check, read_cases


def is_planted(case, finding):
    if finding["kind"] != case.kind or Path(finding["file"] or "").name != case.source.name:
        return False
    if case.other_line:
        return {finding["line"], finding["other_line"]} == {case.line, case.other_line}
    return finding["line"] == case.line


def complaint(case):
    result, report = check(*case.command, env=os.environ | {"LOCKSTEP_VALIDATE": "1"})
    findings = report["findings"] if report else []
    right = report and len(findings) == bool(case.kind) and all(is_planted(case, finding) for finding in findings)
    if right and result.returncode == bool(case.kind):
        return ""
    wanted = f"{case.kind} at line {case.line}" if case.kind else "nothing"
    return f"{case.name}: wanted {wanted}, and got status {result.returncode}\n{result.stdout}{result.stderr}\n"


def main():
    cases = [case for name, case in read_cases().items() if name in sys.argv or len(sys.argv) == 1]
    cases = [case for case in cases if Path(case.command[0]).exists() or case.source.stem != "calls"]  # needs cuBLAS
    with ThreadPoolExecutor(4) as pool:
        complaints = [text for text in pool.map(complaint, cases) if text]
    planted = sum(bool(case.kind) for case in cases)
    print(*complaints, f"{planted} planted bugs, {len(cases) - planted} correct programs, {len(complaints)} wrong")
    return bool(complaints) or not cases


if __name__ == "__main__":
    sys.exit(main())
