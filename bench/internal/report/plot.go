package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// SVG plots the turns a second at 32 sessions, with a panel for each length of history and one scale for both.
// The floor is left out, as it would dwarf the rest.
func (r *Results) SVG() string {
	const width, labelWidth, barWidth, rowHeight = 720, 190, 460, 22
	var panels [][]Key
	var most float64
	for _, shape := range []Shape{{32, 20}, {32, 200}} {
		keys := slices.DeleteFunc(r.keys(Turns, shape), func(key Key) bool { return key.Subject == Floor })
		for _, key := range keys {
			most = max(most, slices.Max(r.passes(key, Rate)))
		}
		if len(keys) > 0 {
			panels = append(panels, keys)
		}
	}
	x := func(rate float64) float64 { return labelWidth + barWidth*rate/most }

	var body strings.Builder
	y := 0
	for _, keys := range panels {
		y += 28
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">Durable turns a second: %s</text>`+"\n", y, keys[0].Shape)
		for _, key := range keys {
			y += rowHeight
			colour := "#2563eb"
			if slices.Contains(Peers, key.Subject) {
				colour = "#9ca3af"
			}
			median, passes := r.median(key, Rate), r.passes(key, Rate)
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y, html.EscapeString(key.Subject))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, labelWidth, y-12, x(median)-labelWidth, colour)
			fmt.Fprintf(&body, `<path d="M%.1f %dH%.1f" stroke="#111827"/>`, x(passes[0]), y-4, x(slices.Max(passes)))
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", x(slices.Max(passes))+6, y, number(median))
		}
		y += 8
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#111827">
<rect width="100%%" height="100%%" fill="white"/>
%s<text x="12" y="%d" fill="#4b5563" font-size="11">One PostgreSQL, fsync on. A bar is the median pass; its line runs from the slowest to the fastest.</text>
</svg>
`, width, y+32, &body, y+20)
}
