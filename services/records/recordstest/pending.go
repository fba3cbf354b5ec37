package recordstest

import (
	"context"
	"errors"

	"aimon.example/sessiond.git/services/records/internal/store"
)

func (memory) ValuesByName(context.Context, string, store.NameQuery) ([]store.Value, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (memory) StatValues(context.Context, string, string, []string) (map[string]store.ValueStat, error) {
	return nil, errors.ErrUnsupported
}

func (memory) OwnerFileBytes(context.Context, string, string) (int64, error) {
	return 0, errors.ErrUnsupported
}
