package upgrade

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

func loadMongo(t *testing.T, store, dump string) {
	const namespaceExists = 48 // A sharded test store comes with its collections.
	db := open(t, store).Mongo
	for line := range strings.Lines(dump) {
		var command bson.D
		require.NoError(t, bson.UnmarshalExtJSON([]byte(line), true, &command))
		err := db.RunCommand(t.Context(), command).Err()
		if refusal, _ := errors.AsType[mongo.CommandError](err); refusal.Code != namespaceExists {
			require.NoError(t, err, line)
		}
	}
}

// dumpMongo writes a database command on each line, in the canonical Extended JSON that keeps every type.
func dumpMongo(t *testing.T, store string) string {
	ctx, db := t.Context(), open(t, store).Mongo
	var dump strings.Builder
	write := func(verb, collection string, arguments ...bson.E) {
		line, err := bson.MarshalExtJSON(append(bson.D{{Key: verb, Value: collection}}, arguments...), true, false)
		require.NoError(t, err)
		dump.Write(append(line, '\n'))
	}
	all := func(cursor *mongo.Cursor, err error) (documents []bson.Raw) {
		require.NoError(t, err)
		require.NoError(t, cursor.All(ctx, &documents))
		return documents
	}

	collections, err := db.ListCollectionSpecifications(ctx, bson.D{})
	require.NoError(t, err)
	slices.SortFunc(collections, func(a, b mongo.CollectionSpecification) int { return strings.Compare(a.Name, b.Name) })
	for _, spec := range collections {
		var options bson.D
		require.NoError(t, bson.Unmarshal(spec.Options, &options))
		write("create", spec.Name, options...)
		collection := db.Collection(spec.Name)
		write("createIndexes", spec.Name, bson.E{Key: "indexes", Value: all(collection.Indexes().List(ctx))})
		for _, document := range all(collection.Find(ctx, bson.D{})) {
			write("insert", spec.Name, bson.E{Key: "documents", Value: bson.A{document}})
		}
	}
	return dump.String()
}
