"""Finding faults in annotated data. Checks take examples and predictions, never models."""

from raf_core.audit.checks.annotation_error import is_unlikely
from raf_core.audit.differences import Difference, compare_frames
from raf_core.audit.findings import KINDS, CheckResult, Edit, Finding, Fix, Report, Side
from raf_core.audit.fixes import Plan, plan_fix
from raf_core.audit.report import run_audit
from raf_core.audit.signals import Origin

__all__ = [
    "KINDS",
    "CheckResult",
    "Difference",
    "Edit",
    "Finding",
    "Fix",
    "Origin",
    "Plan",
    "Report",
    "Side",
    "compare_frames",
    "is_unlikely",
    "plan_fix",
    "run_audit",
]
