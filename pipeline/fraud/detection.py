"""Runs the detectors, and turns their findings into incidents."""

from collections.abc import Sequence

from pipeline.fraud.base import Detector, ReviewSource
from pipeline.fraud.brigades import detect_brigades
from pipeline.fraud.bursts import detect_bursts
from pipeline.fraud.incidents import Incident, merge_findings
from pipeline.fraud.rings import detect_rings
from pipeline.fraud.rivals import drop_mirrored_findings

DETECTORS: tuple[Detector, ...] = (detect_bursts, detect_rings, detect_brigades)


def find_incidents(source: ReviewSource, detectors: Sequence[Detector] = DETECTORS) -> list[Incident]:
    findings = [finding for detect in detectors for finding in detect(source)]
    single_item_detectors = [detect for detect in detectors if detect is not detect_rings]
    return merge_findings(drop_mirrored_findings(findings, source, single_item_detectors), source.site)
