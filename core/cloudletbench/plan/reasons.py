"""The reasons that the runners report. Scripts rely on them, so they never change."""

from enum import StrEnum
from typing import NamedTuple

from cloudletbench.results.runs import Conclusion


class Reason(StrEnum):
    # Before the start.
    ACCEPTED = "Accepted"
    INVALID_SPEC = "InvalidSpec"
    POPULATION_NOT_FOUND = "PopulationNotFound"
    TRACE_SET_NOT_FOUND = "TraceSetNotFound"
    TRACE_SET_NOT_READY = "TraceSetNotReady"
    REFERENCE_CHANGED = "ReferenceChanged"
    REVISION_REFUSED = "RevisionRefused"
    QUEUED = "Queued"
    SUSPENDED = "Suspended"
    RESUMED = "Resumed"
    STARTED = "Started"
    CHECKING_SHAPING = "CheckingShaping"
    NETEM_UNAVAILABLE = "NetemUnavailable"
    SHAPING_CHOSEN = "ShapingChosen"

    # A pod or a process does not start.
    UNSCHEDULABLE = "Unschedulable"
    IMAGE_UNAVAILABLE = "ImageUnavailable"
    CONTAINER_CONFIG_ERROR = "ContainerConfigError"
    WRONG_ARCHITECTURE = "WrongArchitecture"
    QUOTA_EXCEEDED = "QuotaExceeded"
    POD_SECURITY_REFUSED = "PodSecurityRefused"
    POD_REFUSED = "PodRefused"
    POD_WARNING = "PodWarning"
    NOTHING_TO_OBSERVE = "NothingToObserve"
    STARTUP_TIMEOUT = "StartupTimeout"
    BACKEND_CRASHED = "BackendCrashed"
    SIDECAR_CRASHED = "SidecarCrashed"
    OUT_OF_MEMORY = "OutOfMemory"

    # An attempt is disturbed.
    POD_DELETED = "PodDeleted"
    POD_EVICTED = "PodEvicted"
    NODE_LOST = "NodeLost"
    EMULATOR_CRASHED = "EmulatorCrashed"
    DEVICE_CRASHED = "DeviceCrashed"
    DEVICE_HUNG = "DeviceHung"
    SHAPER_FAILED = "ShaperFailed"
    LOAD_FAILED = "LoadFailed"
    TAP_FAILED = "TapFailed"
    RUN_TIMEOUT = "RunTimeout"

    # The end.
    RUN_FINISHED = "RunFinished"
    SUMMARISING = "Summarising"
    CANCELLED = "Cancelled"
    INTERRUPTED = "Interrupted"
    RUN_FAILED = "RunFailed"
    DISK_FULL = "DiskFull"
    WRITE_FAILED = "WriteFailed"
    ANALYSIS_FAILED = "AnalysisFailed"
    RESULTS_LOST = "ResultsLost"
    RESULTS_UNREADABLE = "ResultsUnreadable"
    STORE_UNAVAILABLE = "StoreUnavailable"
    MEASUREMENT_VALID = "MeasurementValid"
    NO_MEASUREMENT = "NoMeasurement"
    MET = "Met"
    MISSED = "Missed"
    UNDECIDED = "Undecided"

    # TraceSets.
    INGESTING = "Ingesting"
    INGESTED = "Ingested"
    INGEST_FAILED = "IngestFailed"
    PATH_NOT_ON_CLUSTER = "PathNotOnCluster"
    TRACE_NOT_IN_STORE = "TraceNotInStore"


class Cause(NamedTuple):
    reason: str
    message: str

    def failure(self) -> Conclusion:
        return Conclusion(phase="Failed", reason=str(self.reason), message=self.message)
