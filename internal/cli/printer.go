package cli

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"aimon.example/sessiond.git/client"
)

// A lineWriter remembers whether its last line is unfinished.
type lineWriter struct {
	to   io.Writer
	open bool
}

func (w *lineWriter) print(text string) error {
	if text == "" {
		return nil
	}
	w.open = !strings.HasSuffix(text, "\n")
	_, err := io.WriteString(w.to, text)
	return err
}

func (w *lineWriter) endLine() error {
	if !w.open {
		return nil
	}
	return w.print("\n")
}

// An answerPrinter prints one turn's events as they come, so that the output
// ends with the answer and does not repeat it. What is printed cannot be taken
// back: text that turns out not to be the answer is left on lines of its own.
type answerPrinter struct {
	out *lineWriter
	// resumed means that an earlier reader has had the turn's first events.
	resumed bool

	shown strings.Builder
	// emitted is how much of shown the present attempt has produced. The rest is from an earlier one.
	emitted int
	// starts are the offsets in shown at which the present attempt's events begin.
	starts []int
}

func (p *answerPrinter) print(event *client.Event) error {
	switch event.GetKind() {
	case client.EventTurnStarted:
		p.emitted, p.starts, p.resumed = 0, nil, false
	case client.EventData:
		return p.data(event.GetData())
	case client.EventTurnResult:
		return p.finish(event.GetData())
	}
	return nil
}

// data stays silent for as long as a new attempt repeats the last one.
func (p *answerPrinter) data(text string) error {
	same, ahead := p.shown.String()[:p.emitted], p.shown.String()[p.emitted:]
	p.starts = append(p.starts, p.emitted)
	p.emitted += len(text)
	if strings.HasPrefix(ahead, text) {
		return nil
	}
	if rest, continues := strings.CutPrefix(text, ahead); continues {
		return p.show(rest)
	}
	return p.startOver(same + text)
}

func (p *answerPrinter) finish(answer string) error {
	shown := p.shown.String()
	if rest, continues := strings.CutPrefix(answer, shown); continues {
		return p.show(rest)
	}
	if answer == "" || p.endsWith(answer) || p.resumed && strings.HasSuffix(answer, shown) {
		return nil
	}
	return p.startOver(answer)
}

// endsWith reports whether the last events spell out the answer, give or take the space around it.
func (p *answerPrinter) endsWith(answer string) bool {
	before, found := strings.CutSuffix(strings.TrimRightFunc(p.shown.String(), unicode.IsSpace), strings.TrimSpace(answer))
	earliest := len(strings.TrimRightFunc(before, unicode.IsSpace))
	return found && slices.ContainsFunc(p.starts, func(start int) bool { return earliest <= start && start <= len(before) })
}

func (p *answerPrinter) startOver(text string) error {
	p.shown.Reset()
	if err := p.out.endLine(); err != nil {
		return err
	}
	return p.show(text)
}

func (p *answerPrinter) show(text string) error {
	p.shown.WriteString(text)
	return p.out.print(text)
}
