"""The workloads that measure nlptrain beside its peers."""
