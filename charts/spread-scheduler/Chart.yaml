apiVersion: v2
name: spread-scheduler
description: A Kubernetes scheduler that keeps every revision even over zones, racks and hosts
type: application
version: 0.2.0
appVersion: "0.2.0"
# The first to honour matchLabelKeys and unhealthyPodEvictionPolicy by default.
kubeVersion: ">=1.27.0-0"
keywords: [scheduler, zones, anti-affinity]
