package cli

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/contract/limits"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	now := time.Date(2027, 3, 27, 14, 0, 0, 0, berlin) // a Saturday, and the clocks go forward that night
	for want, texts := range map[string][]string{
		"2027-03-27T14:00:00+01:00":   {"now", "0s"},
		"2027-03-27T14:00:00.5+01:00": {"500ms", "2027-03-27T13:00:00.5Z"},
		"2027-03-27T15:00:00+01:00":   {"1h", "+1h", "in an hour", " In  60 Minutes ", "3pm", "3 PM", "15:00", "at 15:00", "today 3:00pm", "sat 15:00", "14:00 UTC"},
		"2027-03-27T15:30:00+01:00":   {"1h30m", "1.5h", "1 hour and 30 mins", "1h, 30m"},
		"2027-03-27T09:00:00+01:00":   {"today 9am", "2027-03-27 9:00"},
		"2027-03-28T09:00:00+02:00":   {"9am", "09:00", "tomorrow 9am", "tomorrow at 9:00", "Sunday 9am", "9am tomorrow", "at 9:00 on Sunday"},
		"2027-03-28T00:00:00+01:00":   {"midnight", "at midnight"},
		"2027-03-28T03:30:00+02:00":   {"tomorrow 2:30"},
		"2027-03-28T15:00:00+02:00":   {"1d", "in a day"},
		"2027-03-29T12:00:00+02:00":   {"monday noon", "mon 12pm", "noon monday"},
		"2027-04-03T14:00:00+02:00":   {"saturday 14:00"},
		"2027-04-05T00:00:00+02:00":   {"2027-04-05", "2027-04-05 12am"},
		"2027-04-05T09:00:00+02:00": {
			"2027-04-05 09:00", "2027-04-05T09:00:00", "2027-04-05T07:00Z", "2027-04-05 07:00 UTC", "2027-04-05T02:00:00-05:00", "2027-04-05 12:30 +0530",
		},
	} {
		for _, text := range texts {
			got, ok := parseWhen(text, now)
			assert.True(t, ok, text)
			assert.Equal(t, want, got.In(berlin).Format(time.RFC3339Nano), text)
		}
	}
	for _, text := range []string{
		"", "in", "+", "10", "-5m", "5m ago", "1h30", "1 month", "soon", "tomorrow", "monday", "monkey 9am", "25:00", "13pm", "utc",
		"2027-02-30", "2027-04-05 9", "05/04/2027", "9am EST", "9:00 +99:00", "1M", "in 2 M", "1M2d", "today midnight", "today 9am tomorrow",
	} {
		_, ok := parseWhen(text, now)
		assert.False(t, ok, text)
	}
	far, ok := parseWhen("99999999999999999999 weeks", now)
	require.True(t, ok)
	require.Greater(t, far.Sub(now), limits.Ahead, "an overflow would run the turn at once")
}

func TestASkippedTimeIsNeverEarly(t *testing.T) {
	t.Parallel()
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	for _, text := range []string{"2027-03-14 02:30", "tomorrow 2:30", "2:30am"} {
		got, ok := parseWhen(text, time.Date(2027, 3, 13, 14, 0, 0, 0, newYork))
		require.True(t, ok, text)
		assert.Equal(t, "2027-03-14T03:30:00-04:00", got.Format(time.RFC3339), text)
	}
}

func TestARefusedTimeShowsTheForms(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, "minutes or months.*10m.*tomorrow 9am", new(timeFlag).UnmarshalText([]byte("1M")))
	assert.Regexp(t, "minutes or months.*5m", new(durationFlag).UnmarshalText([]byte("1M")))
	assert.Regexp(t, "10m.*tomorrow 9am", new(timeFlag).UnmarshalText([]byte("soon")))
}

func TestPastTimesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	now := time.Date(2027, 3, 28, 14, 0, 0, 0, berlin) // a Sunday, and the clocks went forward that night
	for want, texts := range map[string][]string{
		"2027-03-28T14:00:00+02:00": {"now", "14:00"},
		"2027-03-28T12:00:00+02:00": {"2h", "-2h", "2 Hours ago", "noon", "10:00 UTC", "today 12:00"},
		"2027-03-28T00:00:00+01:00": {"today", "Sunday", "midnight", "2027-03-28"},
		"2027-03-27T17:30:00+01:00": {"17:30", "yesterday 17:30", "5:30pm yesterday", "sat 17:30", "2027-03-27T16:30:00Z"},
		"2027-03-27T13:00:00+01:00": {"1d", "a day ago"},
		"2027-03-27T00:00:00+01:00": {"yesterday", " YESTERDAY "},
		"2027-03-22T00:00:00+01:00": {"monday"},
		"2027-03-21T15:00:00+01:00": {"sunday 15:00"},
	} {
		for _, text := range texts {
			got, ok := parsePast(text, now)
			assert.True(t, ok, text)
			assert.Equal(t, want, got.In(berlin).Format(time.RFC3339), text)
		}
	}
	for _, text := range []string{"", " ", "ago", "7", "1M", "in 2h", "monkey", "2027-02-30"} {
		_, ok := parsePast(text, now)
		assert.False(t, ok, text)
	}
}
