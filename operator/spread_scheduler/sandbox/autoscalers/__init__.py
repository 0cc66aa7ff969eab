"""Stand-ins for Karpenter and cluster-autoscaler, and for the machines that they buy.

They imitate what the real programs were seen to do, in seconds instead of minutes. Like those,
they read a pod's spec and nothing of this scheduler's.
"""
