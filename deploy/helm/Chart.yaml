apiVersion: v2
name: sessiond
description: Durable sessions for AI agents, on the database you already run.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
