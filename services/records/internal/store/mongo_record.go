package store

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
)

var mongoTexts = bson.A{"systemPrompt", "workerState", "lastResult"}

// A zero value is a missing field, as in a record that another implementation wrote.
type mongoRecord struct {
	Key                string        `bson:"_id"`
	Transcript         string        `bson:"transcript"`
	Agent              string        `bson:"agentRef"`
	CompactionFailures int32         `bson:"compactionFailureCount"`
	Totals             bson.RawValue `bson:"sessionTotals"`
	BudgetOverride     bson.RawValue `bson:"budgetOverride"`
	UpdatedAt          time.Time     `bson:"updatedAt"`

	Revision     int64        `bson:"revision"`
	Erased       bool         `bson:"erased"`
	Labels       []mongoLabel `bson:"labels"`
	Protocol     string       `bson:"protocol"`
	SystemPrompt []byte       `bson:"systemPrompt"`
	State        []byte       `bson:"workerState"`
	LastResult   []byte       `bson:"lastResult"`
	Dropping     *mongoDrop   `bson:"dropping"`
	Owner        string       `bson:"owner"`
	FileBytes    int64        `bson:"fileBytes"`
	// ActiveAt is in microseconds, which a date cannot hold.
	ActiveAt *int64 `bson:"activeAt"`
}

// A label's name may hold . and $, so it cannot be a field's.
type mongoLabel struct {
	Name  string `bson:"name"`
	Value string `bson:"value"`
}

func (d mongoRecord) row() (Row, error) {
	totals, totalsErr := jsonFromMongo(d.Totals)
	budget, budgetErr := jsonFromMongo(d.BudgetOverride)
	labels, labelsErr := labelsFromMongo(d.Labels)
	activeAt := d.UpdatedAt
	if d.ActiveAt != nil {
		activeAt = time.UnixMicro(*d.ActiveAt).UTC()
	}
	return Row{
		Key: d.Key, Stored: true, Revision: d.Revision, Erased: d.Erased, Agent: d.Agent, CompactionFailures: d.CompactionFailures,
		Totals: totals, BudgetOverride: budget, UpdatedAt: d.UpdatedAt, Labels: labels, Protocol: d.Protocol,
		Owner: d.Owner, ActiveAt: activeAt, FileBytes: d.FileBytes,
	}, errors.Join(totalsErr, budgetErr, labelsErr)
}

// mongoFields returns what an update changes in the record, with nil for a field that goes.
func mongoFields(u Update) (bson.M, error) {
	r := u.Row
	totals, totalsErr := mongoFromJSON(r.Totals)
	budget, budgetErr := mongoFromJSON(r.BudgetOverride)
	labels, labelsErr := mongoLabels(r.Labels)
	fields := bson.M{
		"agentRef": backend.MongoOptional(r.Agent), "compactionFailureCount": backend.MongoOptional(r.CompactionFailures),
		"sessionTotals": totals, "budgetOverride": budget, "updatedAt": r.UpdatedAt,
		"erased": backend.MongoOptional(r.Erased), "labels": labels, "protocol": r.Protocol,
		"owner": backend.MongoOptional(r.Owner), "activeAt": r.Active().UnixMicro(), "fileBytes": backend.MongoOptional(r.FileBytes),
	}
	for name, text := range map[string][]byte{"systemPrompt": u.Texts.SystemPrompt, "workerState": u.Texts.State, "lastResult": u.Texts.LastResult} {
		if len(text) > 0 {
			fields[name] = text
		} else if text != nil {
			fields[name] = nil
		}
	}
	if u.Transcript != nil {
		fields["transcript"] = backend.MongoOptional(*u.Transcript)
	}
	return fields, errors.Join(totalsErr, budgetErr, labelsErr)
}

// Extended JSON carries keys that sessiond does not know there and back, even those that hold a date.
func mongoFromJSON(document string) (any, error) {
	if document == "" {
		return nil, nil
	}
	var converted bson.D
	err := bson.UnmarshalExtJSON([]byte(document), false, &converted)
	return converted, err
}

// A value that is no document is left for the codec to refuse, so that it hides no other record of a list.
func jsonFromMongo(value bson.RawValue) (string, error) {
	if value.Type == 0 || value.Type == bson.TypeNull {
		return "", nil
	}
	document, ok := value.DocumentOK()
	if !ok {
		return value.String(), nil
	}
	converted, err := bson.MarshalExtJSON(document, false, false)
	return string(converted), err
}

func mongoLabels(document string) (any, error) {
	if document == "" {
		return nil, nil
	}
	var labels map[string]string
	err := json.Unmarshal([]byte(document), &labels)
	pairs := make([]mongoLabel, 0, len(labels))
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, mongoLabel{Name: name, Value: labels[name]})
	}
	return pairs, err
}

func labelsFromMongo(pairs []mongoLabel) (string, error) {
	if len(pairs) == 0 {
		return "", nil
	}
	labels := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		labels[pair.Name] = pair.Value
	}
	document, err := json.Marshal(labels, json.Deterministic(true))
	return string(document), err
}
