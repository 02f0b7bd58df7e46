"""Drives the vguard command. Every decision is the command's; this package only reports them.

    task = vguard.Workspace("/srv/task")
    work = task.run(["my-agent"])
    graded = task.grade(["pytest", "-q"], after=work)
    reward = float(graded.verdict.passed)

A guard that fails raises, so it cannot be mistaken for a reward of zero.
"""

from ._command import Command
from ._errors import Error, GuardFailure, Rejected, SetupError
from ._records import Event, Run, RunFolder, Seal, Verdict
from ._workspace import Mount, Trust, Workspace

__all__ = [
    "Command",
    "Error",
    "Event",
    "GuardFailure",
    "Mount",
    "Rejected",
    "Run",
    "RunFolder",
    "Seal",
    "SetupError",
    "Trust",
    "Verdict",
    "Workspace",
]
