apiVersion: v2
name: spread-scheduler
description: A Kubernetes scheduler that keeps every revision even over zones, racks and hosts
type: application
version: 0.3.0
appVersion: "0.3.0"
# The first in which matchConditions and ValidatingAdmissionPolicy are stable.
kubeVersion: ">=1.30.0-0"
keywords: [scheduler, zones, anti-affinity]
