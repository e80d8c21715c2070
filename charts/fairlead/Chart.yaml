apiVersion: v2
name: fairlead
description: Fairlead's workers and CRDs, for the hub
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
