package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

type board struct {
	name, title string
	variables   []variable
	rows        []row
}

// A variable offers the values that a label has in some series.
type variable struct{ label, series string }

type row struct {
	title  string
	panels []panel
}

type panel struct {
	title, unit, about string
	queries            []query
}

type query struct{ expr, legend string }

var (
	datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
	// Every process has either a pool or a gateway.
	jobVariable = variable{"job", `{__name__=~"aimon_session_(.+_pool_connections_max|gateway_rpc_seconds_count)"}`}
)

//nolint:staticcheck // The SDK prefers schema 2, which the versions of Grafana in common use cannot load from a file.
func (b board) build() (any, error) {
	tags := []string{"sessiond"}
	builder := dashboard.NewDashboardBuilder("sessiond / "+b.title).Uid("sessiond-"+b.name).Tags(tags).
		Time("now-1h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("sessiond").Type(dashboard.DashboardLinkTypeDashboards).Tags(tags).AsDropdown(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Type("prometheus"))
	for _, v := range append([]variable{jobVariable}, b.variables...) {
		builder.WithVariable(dashboard.NewQueryVariableBuilder(v.label).Datasource(datasource).
			Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", v.series, v.label))}).
			Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Multi(true).IncludeAll(true).
			Current(dashboard.VariableOption{
				Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")},
			}))
	}
	var id uint32
	for _, r := range b.rows {
		id++
		builder.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		for _, p := range r.panels {
			id++
			builder.WithPanel(p.build().Id(id).Span(uint32(24 / len(r.panels))))
		}
	}
	return builder.Build()
}

func (p panel) build() *timeseries.PanelBuilder {
	builder := timeseries.NewPanelBuilder().Title(p.title).Description(p.about).Unit(p.unit).Min(0).Height(8).Datasource(datasource).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
	for i, q := range p.queries {
		builder.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(q.expr).LegendFormat(q.legend).Range())
	}
	return builder
}
