module aimon.example/sessiond.git/dashboards

go 1.26.0

replace aimon.example/sessiond.git => ../

require (
	aimon.example/sessiond.git v0.0.0
	github.com/grafana/grafana-foundation-sdk/go v0.0.22
	github.com/stretchr/testify v1.12.1
	go.yaml.in/yaml/v3 v3.0.6
)
