apiVersion: v2
name: spread-scheduler
description: A Kubernetes scheduler that keeps every revision evenly spread over zones
type: application
version: 0.1.0
appVersion: "0.1.0"
# The first to honour matchLabelKeys and unhealthyPodEvictionPolicy by default.
kubeVersion: ">=1.27.0-0"
keywords: [scheduler, zones, anti-affinity]
