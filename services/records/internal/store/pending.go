package store

import (
	"context"
	"errors"
)

func (mongoStore) ValuesByName(context.Context, string, NameQuery) ([]Value, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (mongoStore) StatValues(context.Context, string, string, []string) (map[string]ValueStat, error) {
	return nil, errors.ErrUnsupported
}

func (mongoStore) OwnerFileBytes(context.Context, string, string) (int64, error) {
	return 0, errors.ErrUnsupported
}

func (postgresStore) ValuesByName(context.Context, string, NameQuery) ([]Value, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (postgresStore) StatValues(context.Context, string, string, []string) (map[string]ValueStat, error) {
	return nil, errors.ErrUnsupported
}

func (postgresStore) OwnerFileBytes(context.Context, string, string) (int64, error) {
	return 0, errors.ErrUnsupported
}

func (redisStore) ValuesByName(context.Context, string, NameQuery) ([]Value, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (redisStore) StatValues(context.Context, string, string, []string) (map[string]ValueStat, error) {
	return nil, errors.ErrUnsupported
}

func (redisStore) OwnerFileBytes(context.Context, string, string) (int64, error) {
	return 0, errors.ErrUnsupported
}

func (sqliteStore) ValuesByName(context.Context, string, NameQuery) ([]Value, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (sqliteStore) StatValues(context.Context, string, string, []string) (map[string]ValueStat, error) {
	return nil, errors.ErrUnsupported
}

func (sqliteStore) OwnerFileBytes(context.Context, string, string) (int64, error) {
	return 0, errors.ErrUnsupported
}
