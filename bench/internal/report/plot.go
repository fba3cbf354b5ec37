package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// SVG plots the streamed turn's CPU time and the streams held, for sessiond on PostgreSQL and its peers.
func (r *Results) SVG() string {
	const width, labelWidth, barWidth, rowHeight = 720, 240, 420, 22
	var body strings.Builder
	y := 0
	for _, panel := range []struct {
		title, scenario string
		metric          Metric
	}{
		{"CPU time of a streamed turn in all processes, ms (less is better)", Streamed, CPU},
		{fmt.Sprintf("Streams held with a p99 token delay under %d ms (more is better)", MaxTokenDelayMillis), Capacity, Streams},
	} {
		keys := slices.DeleteFunc(r.keys(panel.scenario, Shape{}), func(key Key) bool {
			return key.Subject != GoWorker && strings.HasPrefix(key.Subject, "sessiond")
		})
		if len(keys) == 0 {
			continue
		}
		var most float64
		for _, key := range keys {
			most = max(most, slices.Max(r.passes(key, panel.metric)))
		}
		x := func(value float64) float64 { return labelWidth + barWidth*value/most }

		y += 28
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, panel.title)
		for _, key := range keys {
			y += rowHeight
			colour := "#2563eb"
			if key.Subject != GoWorker {
				colour = "#9ca3af"
			}
			median, passes := r.median(key, panel.metric), r.passes(key, panel.metric)
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y, html.EscapeString(key.Subject))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, labelWidth, y-12, x(median)-labelWidth, colour)
			fmt.Fprintf(&body, `<path d="M%.1f %dH%.1f" stroke="#111827"/>`, x(passes[0]), y-4, x(slices.Max(passes)))
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", x(slices.Max(passes))+6, y, number(median))
		}
		y += 8
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#111827">
<rect width="100%%" height="100%%" fill="white"/>
%s<text x="12" y="%d" fill="#4b5563" font-size="11">One PostgreSQL, fsync on. A bar is the median pass; its line runs from the lowest to the highest.</text>
</svg>
`, width, y+32, &body, y+20)
}
