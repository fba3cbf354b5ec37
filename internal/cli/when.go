package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/contract/limits"
)

const day = 24 * time.Hour

type durationFlag time.Duration

func (d *durationFlag) UnmarshalText(text []byte) error {
	const forms = "a duration above zero with its unit, such as 90s, 5m or '2 hours'"
	parsed, ok := parseDuration(normalize(string(text)))
	if *d = durationFlag(parsed); !ok || parsed <= 0 || capitalM.Match(text) {
		return refuseTime(text, forms)
	}
	return nil
}

type timeFlag struct{ time time.Time }

func (t *timeFlag) UnmarshalText(text []byte) error {
	var ok bool
	if t.time, ok = parseWhen(string(text), time.Now()); !ok {
		return refuseTime(text, "a delay, such as 10m or 'in 30 days', or a time, such as 17:30, midnight, 'tomorrow 9am' or '2027-01-05 09:00'")
	}
	return nil
}

// A pastFlag is a time that has passed. It stays text until its zone is known.
type pastFlag string

func (p *pastFlag) UnmarshalText(text []byte) error {
	if _, ok := parsePast(string(text), time.Now()); !ok {
		return refuseTime(text, "an age, such as 2h or '30 days ago', or a time, such as 17:30, yesterday, 'monday 9am' or 2027-01-05")
	}
	*p = pastFlag(text)
	return nil
}

// before returns the zero time if the flag was left out.
func (p pastFlag) before(now time.Time) time.Time {
	at, _ := parsePast(string(p), now)
	return at
}

// capitalM finds the unit that is minutes in some programs and months in others.
var capitalM = regexp.MustCompile(`[\d\s]M([^a-zA-Z]|$)`)

func refuseTime(text []byte, forms string) error {
	if capitalM.Match(text) {
		return fmt.Errorf("the M in %q could be minutes or months: give %s", text, forms)
	}
	return fmt.Errorf("%q is not %s", text, forms)
}

func normalize(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

// parseWhen takes a delay or a time. A time without a zone is in that of now.
func parseWhen(text string, now time.Time) (time.Time, bool) {
	if capitalM.MatchString(text) {
		return time.Time{}, false
	}
	text = normalize(text)
	if delay, ok := parseDuration(strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(text, "in "), "+"))); ok || text == "now" {
		return now.Add(delay), true
	}
	return parseTime(text, now)
}

var namedDay = regexp.MustCompile(`\b(yesterday|` + dayNames + `)\b`)

// parsePast is parseWhen backwards: it takes an age, or the last such time. A day alone means its start.
func parsePast(text string, now time.Time) (time.Time, bool) {
	if text == "" || capitalM.MatchString(text) {
		return time.Time{}, false
	}
	text = normalize(text)
	if age, ok := parseDuration(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago")); ok || text == "now" {
		return now.Add(-age), true
	}
	name := namedDay.FindString(text)
	if name == text {
		text += " 00:00"
	}
	switch name {
	case "today", "tomorrow":
		return parseTime(text, now)
	case "", "yesterday":
		return parseTime(strings.Replace(text, "yesterday", "today", 1), now.AddDate(0, 0, -1))
	default:
		return parseTime(text, now.AddDate(0, 0, -7))
	}
}

var (
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)? ?|an? )([a-z]+)(?:,? and |,? |)`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// parseDuration takes Go's form, days and weeks, and units in words. It leaves the limit to the gateway.
func parseDuration(text string) (time.Duration, bool) {
	var total float64
	for rest := text; rest != ""; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || durationUnits[part[2]] == 0 {
			return 0, false
		}
		number := 1.0
		if part[1][0] != 'a' {
			number, _ = strconv.ParseFloat(strings.TrimSpace(part[1]), 64) // Its one error comes with infinity.
		}
		total, rest = total+number*float64(durationUnits[part[2]]), rest[len(part[0]):]
	}
	return time.Duration(min(total, float64(2*limits.Ahead))), text != ""
}

const dayNames = `(today|tomorrow|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)`

var (
	// timeParts finds a day, a time of day and a zone, each of which may be absent.
	timeParts = regexp.MustCompile(`^(?:(\d{4}-\d\d-\d\d)(?:t| |$)|` + dayNames + ` )?(?:at )?(.*?) ?(z|utc|gmt|[+-]\d\d:?\d\d)?$`)
	dayLast   = regexp.MustCompile(`^(.+?) (?:on )?` + dayNames + `$`)
)

func parseTime(text string, now time.Time) (time.Time, bool) {
	parts := timeParts.FindStringSubmatch(dayLast.ReplaceAllString(text, "$2 $1"))
	date, dayName, clockText, zone := parts[1], parts[2], parts[3], parts[4]
	// With a day, midnight could be its start or its end.
	if clockText == "midnight" && date == "" && dayName == "" {
		clockText = "00:00"
	}
	clock, ok := parseClock(clockText)
	if !ok && (date == "" || clockText != "") {
		return time.Time{}, false
	}
	if len(zone) > len("utc") {
		offset, err := time.Parse("-0700", strings.ReplaceAll(zone, ":", ""))
		if err != nil {
			return time.Time{}, false
		}
		_, seconds := offset.Zone()
		now = now.In(time.FixedZone("", seconds))
	} else if zone != "" {
		now = now.UTC()
	}
	on := func(start time.Time, daysLater int) time.Time {
		in := func(zone *time.Location) time.Time {
			return time.Date(start.Year(), start.Month(), start.Day()+daysLater, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
		}
		// For a time that the clocks skip, time.Date may choose one before the gap.
		chosen := in(now.Location())
		if _, offset := chosen.Zone(); in(time.FixedZone("", offset)).After(chosen) {
			return in(time.FixedZone("", offset)).In(now.Location())
		}
		return chosen
	}
	switch {
	case date != "":
		start, err := time.Parse(time.DateOnly, date)
		return on(start, 0), err == nil
	case dayName == "today":
		return on(now, 0), true
	case dayName == "tomorrow":
		return on(now, 1), true
	}
	for daysLater := range 8 {
		if next := on(now, daysLater); next.After(now) && strings.HasPrefix(strings.ToLower(next.Weekday().String()), dayName) {
			return next, true
		}
	}
	return time.Time{}, false
}

// parseClock refuses a bare number, which could be an hour or a delay.
func parseClock(text string) (time.Time, bool) {
	if text == "noon" {
		text = "12:00"
	}
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3 pm", "3:04pm", "3:04 pm"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock, true
		}
	}
	return time.Time{}, false
}
