// Command dashboards writes sessiond's Grafana dashboards and Prometheus alerts into the Helm chart.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

//go:generate go run .

const (
	dashboardsDir = "../deploy/helm/files/dashboards"
	alertsFile    = "../deploy/helm/files/alerts.yaml"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	if err := os.MkdirAll(dashboardsDir, 0o755); err != nil {
		return err
	}
	for _, b := range boards() {
		built, err := b.build()
		if err != nil {
			return err
		}
		text, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dashboardsDir, b.name+".json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	rules, err := ruleFile()
	if err != nil {
		return err
	}
	return os.WriteFile(alertsFile, rules, 0o644)
}
