package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

var (
	postgresList           = postgresStatement("list")
	postgresListOfOwner    = postgresStatement("list_of_owner")
	postgresListRecent     = postgresStatement("list_recent")
	postgresNextTenant     = postgresStatement("next_tenant")
	postgresOwnerFileBytes = postgresStatement("owner_file_bytes")
)

func postgresListing(f Filter) (query string, args []any) {
	args = []any{f.AfterKey, f.Limit, f.Tenant}
	switch {
	case f.Recent:
		return postgresListRecent, append(args, f.Owner, f.AfterActiveAt)
	case f.Owner != "":
		return postgresListOfOwner, append(args, f.Owner)
	}
	return postgresList, append(args, f.Agent, f.Labels)
}

func (s postgresStore) List(ctx context.Context, filter Filter) ([]Row, error) {
	query, args := postgresListing(filter)
	run := s.db.Query
	if query == postgresList {
		run = s.db.Search // The best index depends on how rare the agent or label is.
	}
	rows, err := run(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Row, err error) {
		err = row.Scan(append(postgresRowFields(&r), &r.Key)...)
		return r, err
	})
}

func (s postgresStore) NextTenant(ctx context.Context, after string) (tenant string, err error) {
	err = s.db.ReadRow(ctx, postgresNextTenant, after).Scan(&tenant)
	return tenant, err
}

func (s postgresStore) OwnerFileBytes(ctx context.Context, tenant, owner string) (total int64, err error) {
	err = s.db.QueryRow(ctx, postgresOwnerFileBytes, tenant, owner).Scan(&total)
	return total, err
}
